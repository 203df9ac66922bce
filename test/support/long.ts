/** FAITHSTEER_LONG=1 adds the checks that take a minute or more on a slow machine. */
export const IS_LONG = Boolean(process.env.FAITHSTEER_LONG);
