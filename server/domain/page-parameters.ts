/**
 * A page with a parameter in its address is built once, with a placeholder for the parameter. Whoever serves the page
 * puts the request's value in its place.
 */
export const PLACEHOLDERS = /page-parameter-([a-z]+)/g;

/** Makes the `generateStaticParams` of a folder such as `[scope]`. */
export function builtOnce(parameter: string): () => Record<string, string>[] {
  return () => [{ [parameter]: `page-parameter-${parameter}` }];
}
