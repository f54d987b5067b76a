import { z } from "zod";

const text = z.string().optional().catch(undefined);
const flag = z.boolean().optional().catch(undefined);
const listOf = <T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> =>
  z
    .array(item)
    .nullish()
    .transform((list) => list ?? []);

const input = z.object({
  description: text,
  isRequired: flag,
  isSecret: flag,
  format: text,
  value: text,
  default: text,
  choices: z.array(z.string()).optional().catch(undefined),
});
const variables = z.record(z.string(), input).optional().catch(undefined);
const namedInput = input.extend({ type: text, name: text, valueHint: text, variables });

const publishedPackage = z.object({
  registryType: z.string(),
  registryBaseUrl: text,
  identifier: z.string(),
  version: text,
  transport: z.object({ type: z.string() }).optional(),
  runtimeArguments: listOf(namedInput),
  packageArguments: listOf(namedInput),
  environmentVariables: listOf(namedInput),
});
const remote = z.object({ type: z.string(), url: z.string(), headers: listOf(namedInput), variables });

/** What a registry's API says of one version of a server, as far as we use it. */
export const published = z.object({
  server: z.object({
    name: z.string().regex(/^[a-zA-Z0-9.-]+\/[\w.-]+$/),
    description: text,
    version: z.string(),
    repository: z.object({ url: text }).optional().catch(undefined),
    packages: listOf(publishedPackage),
    remotes: listOf(remote),
  }),
  _meta: z
    .object({ "io.modelcontextprotocol.registry/official": z.object({ status: text, statusMessage: text }) })
    .transform((meta) => meta["io.modelcontextprotocol.registry/official"])
    .optional()
    .catch(undefined),
});

export const publishedPage = z.object({
  servers: listOf(z.unknown()),
  metadata: z.object({ nextCursor: text }).optional().catch(undefined),
});

export type Published = z.output<typeof published>;
export type Input = z.output<typeof namedInput>;
export type Package = z.output<typeof publishedPackage>;
export type Remote = z.output<typeof remote>;
