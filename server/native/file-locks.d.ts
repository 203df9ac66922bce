// Pinned to 1.5.0, which has no types: 1.6 needs a newer Node-API than Node 20's, and crashes there.
declare module "fs-native-extensions" {
  export function tryLock(descriptor: number): boolean;
  export function waitForLock(descriptor: number): Promise<void>;
}
