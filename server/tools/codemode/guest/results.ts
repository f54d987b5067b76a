interface Result {
  content: { type?: unknown; text?: unknown; resource?: { text?: unknown } }[];
  structuredContent?: unknown;
  isError?: unknown;
}

export interface Results {
  /** Gives an MCP result its `data` and `text`. They are not enumerable, so the result prints and copies as in Pi. */
  extend(answer: unknown): void;
  wasDataRead(): boolean;
}

export function createResults(textWrappers: string[]): Results {
  // This `parse` keeps the digits of large integers.
  const { parse } = JSON;
  const { defineProperty, keys } = Object;
  const { isArray } = Array;
  const NativeError = Error;
  let wasDataRead = false;

  const textsOf = ({ content }: Result): string[] =>
    content.map((block) => block.text ?? block.resource?.text).filter((text) => typeof text === "string");

  /** Only an object or a list: the text `1.10` may well be a version. */
  function parsed(text: string): unknown {
    try {
      return /^\s*[[{]/.test(text) ? parse(text) : text;
    } catch {
      return text;
    }
  }

  function dataOf(result: Result): unknown {
    wasDataRead = true;
    const texts = textsOf(result);
    // Read as data, a failure's text would pass for an empty list, and the script would give a wrong answer.
    if (result.isError) throw new NativeError(`The tool failed: ${texts.join("\n")}`);
    const structured = result.structuredContent as Record<string, unknown> | null | undefined;
    if (structured !== undefined && structured !== null) {
      const [name = "", other] = keys(structured);
      const wrapped = other === undefined && textWrappers.includes(name) && structured[name];
      if (wrapped !== texts.join("\n")) return structured;
    }
    const values = texts.map(parsed);
    if (values.length === 0 || values.some((value) => typeof value === "string")) return texts.join("\n");
    return values.length === 1 ? values[0] : values;
  }

  function lazy(name: string, read: (result: Result) => unknown): PropertyDescriptor {
    const keep = (result: Result, value: unknown, enumerable: boolean): void =>
      void Reflect.defineProperty(result, name, { value, enumerable, writable: true, configurable: true });
    return {
      configurable: true,
      get(this: Result) {
        const value = read(this);
        keep(this, value, false);
        return value;
      },
      set(this: Result, value) {
        keep(this, value, true);
      },
    };
  }
  const [data, text] = [lazy("data", dataOf), lazy("text", (result) => textsOf(result).join("\n"))];

  return {
    extend(answer) {
      if (!isArray((answer as Result | undefined)?.content)) return;
      if (!("data" in (answer as Result))) defineProperty(answer, "data", data);
      if (!("text" in (answer as Result))) defineProperty(answer, "text", text);
    },
    wasDataRead: () => wasDataRead,
  };
}
