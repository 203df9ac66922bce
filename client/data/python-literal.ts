// pandas and `datasets` save a list into a CSV cell as Python prints it. NumPy prints no commas between the elements.

const TOKEN = /\s*(?:(["'])|(,\s*dtype=[^()]*\)|array\(|[[\]{}(),:]|[\w.+-]+))/y;
const WORDS: Record<string, string> = { None: "null", nan: "null", True: "true", False: "false", "(": "[", ")": "]" };
const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", "\\": "\\", "'": "'", '"': '"' };

/** Reads a printed list, tuple, dictionary or NumPy array. Returns undefined for any other text. */
export function parsePythonLiteral(text: string): unknown {
  const json: string[] = [];
  const { length } = text.trimEnd();
  try {
    for (let at = 0; at < length; ) {
      TOKEN.lastIndex = at;
      const [, quote, word] = TOKEN.exec(text) ?? [];
      if (!quote && !word) return undefined;
      const start = TOKEN.lastIndex;
      at = quote ? endOfString(text, start, quote) + 1 : start;
      if (word === "array(" || word?.includes("dtype=")) continue;
      const token = quote ? JSON.stringify(unescaped(text.slice(start, at - 1))) : (WORDS[word] ?? word);
      const isAfterValue = json.length > 0 && !/^[[{,:]/.test(json[json.length - 1]);
      json.push(...(isAfterValue && !/^[\]},:]/.test(token) ? [",", token] : [token]));
    }
    return JSON.parse(json.join(""));
  } catch {
    return undefined;
  }
}

function endOfString(text: string, start: number, quote: string): number {
  let end = start;
  while (end < text.length && text[end] !== quote) end += text[end] === "\\" ? 2 : 1;
  return end;
}

function unescaped(text: string): string {
  return text.replace(/\\(x[\da-f]{2}|u[\da-fA-F]{4}|U[\da-fA-F]{8}|.)/g, (_, code: string) => {
    if (code.length > 1) return String.fromCodePoint(Number.parseInt(code.slice(1), 16));
    if (code in ESCAPES) return ESCAPES[code];
    throw new SyntaxError("Python prints no such escape");
  });
}
