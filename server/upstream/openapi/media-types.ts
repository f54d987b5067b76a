export function isJsonType(mediaType: string): boolean {
  return /^[\w.-]+\/([\w.*-]+\+)?json\s*(;|$)/i.test(mediaType);
}
