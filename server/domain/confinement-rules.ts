import { z } from "zod";

const LIST_MAX = 100;

export const hostPaths = z
  .array(z.string().regex(/^(\/|~$|~\/)[^\0]*$/, "Enter a full path on the host, such as /srv/shop or ~/shop."))
  .max(LIST_MAX, `List at most ${LIST_MAX} paths.`);

const hosts = z
  .array(
    z
      .string()
      .toLowerCase()
      .regex(
        /^(\*|((\*\.)?[\w.-]+|\[[\da-f:]+\])(:\d+)?)$/,
        "Enter a host, such as api.example.com, *.example.com or localhost:5432.",
      ),
  )
  .max(LIST_MAX, `List at most ${LIST_MAX} hosts.`);

export const confineOption = z.union(
  [z.strictObject({ folders: hostPaths.optional(), hosts: hosts.optional() }), z.literal(false)],
  "Give { folders, hosts } to confine the server, or false to waive its confinement.",
);
