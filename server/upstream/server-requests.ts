import type { ClientCapabilities } from "@modelcontextprotocol/client";
import { APPS_CAPABILITY } from "../domain/apps.ts";
import { ToolyardError } from "../domain/errors.ts";
import { isJsonObject, type JsonObject, objectOf } from "../domain/tools.ts";
import type { Target } from "./surroundings.ts";

/** Something that a server asks for in the middle of a request: elicitation, sampling or roots. */
export interface InputRequest {
  method: string;
  params?: JsonObject;
}

/** The way back to the client on whose behalf a request runs. */
export interface ClientInput {
  capabilities: ClientCapabilities;
  /** `withdrawn` fires when the answer is no longer wanted. */
  ask(request: InputRequest, withdrawn?: AbortSignal): Promise<JsonObject>;
}

/** A connection with a folder names it. A remote server without one may get the client's roots, less the unsafe ones. */
export type RootsPolicy = { own: { uri: string; name: string }[] } | { allowFromClient(uri: string): boolean };

/** To the server we are the client, so a field that an accepted form leaves out gets the form's default here. */
function withDefaults({ params }: InputRequest, answer: JsonObject): JsonObject {
  const fields = objectOf(params?.requestedSchema).properties;
  if (answer.action !== "accept" || !isJsonObject(fields)) return answer;
  const defaults = Object.entries(fields).flatMap(([name, field]) =>
    isJsonObject(field) && "default" in field ? [[name, field.default]] : [],
  );
  return { ...answer, content: { ...Object.fromEntries(defaults), ...objectOf(answer.content) } };
}

/** Decides what one server may ask for, and who answers. */
export class ServerRequests {
  readonly #server: string;
  readonly #roots: RootsPolicy | undefined;
  readonly #sampling: boolean;
  readonly #apps: boolean;

  constructor({ server, apps = false }: Target, roots: RootsPolicy | undefined) {
    this.#apps = apps;
    this.#server = server.name;
    this.#roots = roots;
    this.#sampling = server.stored.options.sampling === true;
  }

  /** What to declare. A handshake is made before any client is known, so it declares all that some client might answer. */
  capabilities(client: ClientCapabilities = { elicitation: { form: {}, url: {} }, sampling: {} }): ClientCapabilities {
    return {
      ...(client.elicitation && { elicitation: client.elicitation }),
      ...(this.#sampling && client.sampling && { sampling: client.sampling }),
      ...(this.#roots && ("own" in this.#roots || client.roots) && { roots: {} }),
      ...(this.#apps && { extensions: APPS_CAPABILITY }),
    };
  }

  /** Whether the request goes to this client as it is. */
  isFor(client: ClientInput | undefined, { method, params }: InputRequest): client is ClientInput {
    const { elicitation, sampling, roots } = this.capabilities(client?.capabilities ?? {});
    if (method === "sampling/createMessage") return sampling !== undefined;
    if (method === "roots/list") return roots !== undefined && !(this.#roots && "own" in this.#roots);
    if (method !== "elicitation/create" || !elicitation) return false;
    return params?.mode === "url"
      ? elicitation.url !== undefined
      : elicitation.form !== undefined || elicitation.url === undefined;
  }

  async answer(client: ClientInput | undefined, request: InputRequest, withdrawn?: AbortSignal): Promise<JsonObject> {
    if (request.method === "roots/list" && this.#roots && "own" in this.#roots) return { roots: this.#roots.own };
    if (this.isFor(client, request)) return withDefaults(request, this.vet(await client.ask(request, withdrawn)));
    throw new ToolyardError("input_needed", `Server "${this.#server}" asked for ${this.#whyNot(request)}`);
  }

  /** A client's answer as the server may see it. */
  vet<Answer>(answer: Answer): Answer {
    if (!isJsonObject(answer) || !Array.isArray(answer.roots)) return answer;
    const policy = this.#roots;
    const isAllowed = (root: unknown): boolean =>
      policy !== undefined &&
      "allowFromClient" in policy &&
      isJsonObject(root) &&
      policy.allowFromClient(String(root.uri));
    return { ...answer, roots: answer.roots.filter(isAllowed) };
  }

  #whyNot({ method, params }: InputRequest): string {
    if (method === "roots/list") return "roots, and has none. Turn on roots in its settings and give it a folder.";
    if (method === "sampling/createMessage") {
      return this.#sampling
        ? "a completion from the model (sampling), which this client does not support."
        : "a completion from the model. Turn on sampling in its settings to allow that.";
    }
    const question = typeof params?.message === "string" ? ` It asked: ${params.message}` : "";
    return `input from the user (elicitation), which this client does not support.${question}`;
  }
}
