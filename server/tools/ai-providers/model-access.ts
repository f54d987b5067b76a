import type { AnyModel, AssistantImages, ClassifierResult, ModelType } from "@earendil-works/pi-ai";
import type { Models } from "@earendil-works/pi-ai/models";
import { ToolyardError } from "../../domain/errors.ts";
import type { Masker } from "../../domain/masker.ts";
import { type Caller, mayRunPrograms } from "../../domain/people.ts";
import { isSecretName } from "../../domain/secrets.ts";
import { MESSAGE_MAX_BYTES } from "../../domain/settings.ts";
import type { UpstreamParts } from "../../upstream/assemble-upstream.ts";
import type { Fetch } from "../../upstream/network/outbound.ts";
import type { ModelRequest } from "./model-requests.ts";
import { providersWith, type Variables } from "./pi-ai.ts";

const REQUEST_MAX_MS = 10 * 60_000;

export type ModelParts = UpstreamParts<"settings" | "scopes" | "secrets" | "outbound" | "masker">;

/** As in Pi, a provider's failure is a result. */
export type ModelResult = Pick<ClassifierResult, "provider" | "model" | "stopReason" | "errorMessage" | "usage"> &
  Partial<Pick<ClassifierResult, "answers"> & Pick<AssistantImages, "output">>;

/** One place where keys are kept. */
interface Source {
  variables: Variables;
  providers: Models;
}

/** The models that one caller can list and run, with their own keys. */
export class ModelAccess {
  readonly #parts: ModelParts;
  readonly #caller: Caller;
  #catalog: Promise<Models> | undefined;
  #sources: Promise<Source[]> | undefined;

  constructor(parts: ModelParts, caller: Caller) {
    if (caller.server !== undefined) throw new ToolyardError("forbidden", "A key for one server cannot use models.");
    this.#parts = parts;
    this.#caller = caller;
  }

  async getModelsOfType({ type, provider }: ModelRequest<"getModelsOfType">): Promise<readonly AnyModel[]> {
    return (await this.#keyless()).getModelsOfType(type, provider ?? undefined);
  }

  async getModelOfType({ type, provider, id }: ModelRequest<"getModelOfType">): Promise<AnyModel | undefined> {
    return (await this.#keyless()).getModelOfType(type, provider, id);
  }

  async getAvailableOfType({ type, provider }: ModelRequest<"getAvailableOfType">): Promise<AnyModel[]> {
    const available = new Map<string, AnyModel>();
    for (const { providers } of await this.#keySources())
      for (const model of await providers.getAvailableOfType(type, provider ?? undefined))
        available.set(`${model.provider}/${model.id}`, model);
    return [...available.values()];
  }

  async classify({ model, context }: ModelRequest<"classify">, signal: AbortSignal): Promise<ModelResult> {
    const known = (await this.#keyless()).getModelOfType("classifier", model.provider, model.id);
    if (!known) throw unknownModel("classifier", model);
    const result = await this.#run(known, (providers, addressed) =>
      providers.classify(addressed, context, this.#requestOptions(signal)),
    );
    return { answers: {}, ...result };
  }

  async generateImages(
    { model, context, options }: ModelRequest<"generateImages">,
    signal: AbortSignal,
  ): Promise<ModelResult> {
    const known = (await this.#keyless()).getModelOfType("image", model.provider, model.id);
    if (!known) throw unknownModel("image", model);
    const result = await this.#run(known, (providers, addressed) =>
      providers.generateImages(addressed, context, { ...options, ...this.#requestOptions(signal) }),
    );
    return { output: [], ...result };
  }

  async #run<Model extends AnyModel>(
    model: Model,
    send: (providers: Models, addressed: Model) => Promise<ModelResult>,
  ): Promise<ModelResult> {
    const { provider, id } = model;
    for (const { variables, providers } of await this.#keySources()) {
      if (!(await providers.checkAuth(provider))) continue;
      // From the same source as the key, so that storing a secret cannot redirect a key of the host's environment.
      const baseUrl = variables(`${provider.toUpperCase().replace(/\W/g, "_")}_BASE_URL`) ?? model.baseUrl;
      const result = await send(providers, { ...model, baseUrl });
      // Providers quote a key that they refuse.
      return { ...result, errorMessage: result.errorMessage && this.#masker().mask(result.errorMessage) };
    }
    const commands = (await variablesOf(provider)).map((name) => `toolyard secret set ${name}`).join("; ");
    const errorMessage = `You have no key for the provider "${provider}". Store it under Secrets, or with: ${commands}`;
    return { provider, model: id, stopReason: "error", errorMessage };
  }

  #requestOptions(signal: AbortSignal): { signal: AbortSignal; timeoutMs: number; fetch: typeof fetch } {
    const client = this.#parts.outbound.client({ guarded: !mayRunPrograms(this.#caller.person) });
    return { signal, timeoutMs: REQUEST_MAX_MS, fetch: bounded(client) as typeof fetch };
  }

  #masker(): Masker {
    return this.#parts.masker.of(this.#caller.person.id);
  }

  #keyless(): Promise<Models> {
    return (this.#catalog ??= providersWith(() => undefined));
  }

  /** In the order, and under the rule, of `${NAME}`: the host's variables count only in the owner's scope and folders. */
  #keySources(): Promise<Source[]> {
    const { settings, scopes, secrets } = this.#parts;
    const { person, scopeId } = this.#caller;
    const stored: Variables = (name) => secrets.get(person.id, name);
    const ofHost: Variables = (name) => {
      const value = settings.environment[name] || undefined;
      if (value && isSecretName(name)) this.#masker().add(value);
      return value;
    };
    const onOwnersMachine =
      person.role === "owner" && (scopeId === person.id || scopes.get(scopeId)?.settings.folder !== undefined);
    return (this.#sources ??= Promise.all(
      (onOwnersMachine ? [ofHost, stored] : [stored]).map(async (variables) => ({
        variables,
        providers: await providersWith(variables),
      })),
    ));
  }
}

/** pi-ai reads an answer whole, and a member chooses the address that it comes from. */
function bounded(client: Fetch): Fetch {
  return async (url, init) => {
    const response = await client(url, init);
    let bytes = 0;
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        if ((bytes += chunk.length) > MESSAGE_MAX_BYTES)
          throw new ToolyardError("limit_exceeded", `The answer is over ${MESSAGE_MAX_BYTES / 1024 / 1024} MiB.`);
        controller.enqueue(chunk);
      },
    });
    return new Response(response.body?.pipeThrough(counter), response);
  };
}

function unknownModel(type: ModelType, { provider, id }: { provider: string; id: string }): ToolyardError {
  return new ToolyardError(
    "not_found",
    `There is no ${type} model "${provider}/${id}". models.getAvailableOfType("${type}") lists those that you can use.`,
  );
}

/** The names that a provider looks for. pi-ai has no list of them, so this watches it look. */
async function variablesOf(provider: string): Promise<string[]> {
  const asked = new Set<string>();
  await (await providersWith((name) => void asked.add(name))).checkAuth(provider);
  return [...asked];
}
