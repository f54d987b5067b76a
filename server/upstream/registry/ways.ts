import type { Blanked, Question, Slot, Way } from "../../domain/registry.ts";
import type { Input, Package, Remote } from "./published.ts";

/** Nothing else may stand where a package's name goes: a path, a URL or a flag would run something else. */
const RUNNERS = {
  npm: {
    command: "npx",
    first: ["-y"],
    name: /^(@\w[\w.-]*\/)?\w[\w.-]*$/,
    version: /^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/,
  },
  pypi: { command: "uvx", first: [], name: /^\w[\w.-]*$/, version: /^\d[\w.+!-]*$/ },
  oci: {
    command: "docker",
    first: ["run", "-i", "--rm"],
    name: /^\w[\w.-]*(:\d+)?(\/\w[\w.-]*)*$/,
    version: /^(?!latest$)(\w[\w.-]*)?(@sha256:[\da-f]{64})?$/,
  },
};
const PUBLIC_INDEX = /(^|\.)(npmjs|pypi)\.(org|com)$/;

/** Gives a secret the name to be stored under. */
export type SecretNamer = (key: string) => string;

/** Both functions throw the rest of a sentence that says why the server cannot be added that way. */
export function packageWay(published: Package, nameSecret: SecretNamer): Way {
  const { registryType, transport, runtimeArguments, packageArguments, environmentVariables } = published;
  if (!Object.hasOwn(RUNNERS, registryType)) throw new Error(`Toolyard does not run ${registryType} packages`);
  if (transport && transport.type !== "stdio") throw new Error("it starts a web server, which you must run yourself");
  const kind = registryType as keyof typeof RUNNERS;
  const { command, first } = RUNNERS[kind];
  const form = new Form(nameSecret);
  const target = targetOf(published, kind);
  const isVariable = ({ name, value = "" }: Input): boolean =>
    kind === "oci" && (name === "-e" || name === "--env") && /^\w+=/.test(value);
  const asVariable = ({ value = "", ...rest }: Input): Input => ({
    ...rest,
    name: value.slice(0, value.indexOf("=")),
    value: value.slice(value.indexOf("=") + 1),
  });
  const env = [...environmentVariables, ...runtimeArguments.filter(isVariable).map(asVariable)];
  const isOurs = ({ name, value }: Input): boolean => (first as string[]).includes(name ?? value ?? "");
  const runtimeArgs = [
    ...[...first, ...indexFlags(published, kind)].map((name) => ({ name })),
    ...runtimeArguments.filter((each) => !isVariable(each) && !isOurs(each)).flatMap((each) => form.argument(each)),
  ];
  const args = packageArguments.flatMap((each) => form.argument(each));
  const local = { command, runtimeArgs, args, env: env.flatMap((each) => form.pair(each)) };
  return { kind, target, local, questions: form.questions };
}

export function remoteWay({ type, url, headers, variables = {} }: Remote, nameSecret: SecretNamer): Way {
  if (type !== "streamable-http" && type !== "sse") throw new Error(`Toolyard does not speak ${type}`);
  if (Object.values(variables).some(({ isSecret }) => isSecret))
    throw new Error("it takes a secret in its URL, where a stored secret cannot go");
  const form = new Form(nameSecret);
  const address = form.blanked({ value: url, variables, isRequired: true }, "url");
  const remote = { isSse: type === "sse", url: address, headers: headers.flatMap((each) => form.pair(each)) };
  return { kind: "remote", target: url, remote, questions: form.questions };
}

function targetOf({ identifier, version: given = "", registryBaseUrl }: Package, kind: keyof typeof RUNNERS): string {
  const [, name = identifier, version = given] = (kind === "oci" && /^(.+?)(?::|(?=@))([^/]*)$/.exec(identifier)) || [];
  if (!RUNNERS[kind].name.test(name)) throw new Error("its name is not that of a package");
  if (!version || !RUNNERS[kind].version.test(version)) throw new Error("it names no exact version");
  if (kind !== "oci") return `${name}@${version}`;
  const host = URL.parse(registryBaseUrl ?? "")?.host;
  return `${host && !name.startsWith(`${host}/`) ? `${host}/` : ""}${name}${version.startsWith("@") ? "" : ":"}${version}`;
}

/** A package of the same name in the public index would be somebody else's. */
function indexFlags({ registryBaseUrl = "" }: Package, kind: keyof typeof RUNNERS): string[] {
  const host = URL.parse(registryBaseUrl)?.hostname;
  if (kind === "oci" || !host || PUBLIC_INDEX.test(host)) return [];
  return [kind === "npm" ? "--registry" : "--default-index", registryBaseUrl];
}

/** Collects what one way asks of the person. */
class Form {
  readonly questions: Question[] = [];
  readonly #nameSecret: SecretNamer;

  constructor(nameSecret: SecretNamer) {
    this.#nameSecret = nameSecret;
  }

  pair(input: Input): Slot[] {
    return input.name ? [{ name: input.name, value: this.blanked(input, input.name) }] : [];
  }

  argument(input: Input): Slot[] {
    const { type, valueHint, value, format, description, isSecret, isRequired, variables = {} } = input;
    const name = type === "named" ? input.name : undefined;
    const secrets = (value === undefined ? [input] : Object.values(variables)).filter((it) => isSecret || it.isSecret);
    if (secrets.some((it) => isRequired || it.isRequired))
      throw new Error("it takes a secret as an argument, where a stored secret cannot go");
    if (secrets.length > 0) return [];
    if (name && (value ?? input.default ?? format ?? description ?? valueHint ?? input.choices) === undefined)
      return [{ name }];
    const isSwitch = name !== undefined && format === "boolean";
    const asked = isSwitch ? { ...input, choices: ["true", "false"] } : input;
    return [{ name, isSwitch, value: this.blanked(asked, name ?? valueHint ?? "argument") }];
  }

  blanked(input: Input, key: string): Blanked {
    const { value, variables = {}, isRequired, isSecret } = input;
    // An optional setting that is left out keeps the server's own default.
    if (value === undefined) return [this.#ask(key, input, isRequired ? input.default : "")];
    return value.split(/(\$?\{[^{}]+\})/).map((part) => {
      const name = /^\$?\{(.+)\}$/.exec(part)?.[1] ?? "";
      const variable = Object.hasOwn(variables, name) ? variables[name] : undefined;
      // Publishers often write `Bearer {token}` or `Bearer ${token}`, and describe no variable.
      if (!variable) return name && isSecret ? this.#ask(name, input, "") : part;
      if (variable.value !== undefined) return variable.value;
      const inherited = { isRequired: isRequired || variable.isRequired, isSecret: isSecret || variable.isSecret };
      return this.#ask(name, { description: input.description, ...variable, ...inherited }, variable.default);
    });
  }

  #ask(wanted: string, { description, isRequired = false, isSecret, choices }: Input, preset = ""): { key: string } {
    let key = wanted.replace(/^-+/, "");
    while (this.questions.some((question) => question.key === key)) key += `_${this.questions.length}`;
    const secret = isSecret ? this.#nameSecret(key) : undefined;
    this.questions.push({ key, description, isRequired, choices, secret, preset: isSecret ? "" : preset });
    return { key };
  }
}
