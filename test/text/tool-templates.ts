// Small templates, each with one family's way of writing tool calls.
const LISTING =
  "{% if tools %}<|head|>tools<|body|>{% for tool in tools %}{{ tool | tojson }}\n{% endfor %}<|end|>{% endif %}";

function template(calls: string, listing = LISTING) {
  return (
    `{{ bos_token }}${listing}{% for message in messages %}<|head|>{{ message.role }}<|body|>{{ message.content }}` +
    `{% if message.tool_calls %}${calls}{% endif %}<|end|>{% endfor %}` +
    "{% if add_generation_prompt %}<|head|>assistant<|body|>{% endif %}"
  );
}
const each = (text: string) => `{% for call in message.tool_calls %}${text}{% endfor %}`;
const [NAME, JSON_ARGUMENTS] = ["{{ call.function.name }}", "{{ call.function.arguments | tojson }}"];
const eachArgument = (text: string) => `{% for key, value in call.function.arguments | items %}${text}{% endfor %}`;
const VALUE = "{{ value if value is string else value | tojson }}";

export const TOOL_TEMPLATES = {
  "JSON in tags": template(
    each(`{{ "\\n" }}<tool_call>\n{"name": "${NAME}", "arguments": ${JSON_ARGUMENTS}}\n</tool_call>`),
  ),
  "one bare JSON object": template(
    `{{ raise_exception("One call only") if message.tool_calls[1] }}${each(`{"name": "${NAME}", "parameters": ${JSON_ARGUMENTS}}`)}`,
  ),
  "a JSON list with ids": template(
    `[CALLS][${each(`{"name": "${NAME}", "arguments": ${JSON_ARGUMENTS}, "id": "{{ call.id }}"}{{ "" if loop.last else ", " }}`)}]`,
  ),
  "a name and then JSON": template(each(`[CALLS]${NAME}[ARGS]${JSON_ARGUMENTS}`)),
  "a tag for each argument": template(
    each(
      `<call>\n<function=${NAME}>\n${eachArgument(`<parameter={{ key }}>\n${VALUE}\n</parameter>\n`)}</function>\n</call>`,
    ),
  ),
};

/** As SmolLM3's does, it asks for calls, prints the tools as Python would, and ignores the calls in a message. */
export const ASKING_ONLY = template(
  "",
  '{% for tool in tools or [] %}{{ tool | string }} Reply <tool_call>\n{"name": …, "arguments": …}\n</tool_call>{% endfor %}',
);

/** Its strings are quoted and its numbers are not, which the reader of calls does not handle. */
export const PYTHON_CALLS = template(each(`[${NAME}(${eachArgument("{{ key }}={{ value | tojson }}, ")})]`));

export const NO_TOOLS = template("", "");

export const WEATHER = {
  type: "function",
  function: {
    name: "weather",
    description: "Tells a city's weather.",
    parameters: { type: "object", properties: { city: { type: "string" }, days: { type: "integer" } }, strict: true },
  },
};
