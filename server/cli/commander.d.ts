// With these types, an action's arguments and flags are inferred from its command's definition.
declare module "commander" {
  export * from "@commander-js/extra-typings";
}
