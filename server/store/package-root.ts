import { findPackageJSON } from "node:module";
import { dirname } from "node:path";

/** Where the migrations and the built pages are, whether this runs from source or from the bundle. */
export const PACKAGE_ROOT = dirname(findPackageJSON(import.meta.url) ?? ".");
