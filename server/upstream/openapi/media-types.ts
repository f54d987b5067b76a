export function isJsonType(mediaType: string): boolean {
  return /^[\w.-]+\/([\w.*-]+\+)?json\s*(;|$)/i.test(mediaType);
}

export function isTextType(mediaType: string): boolean {
  return /^text\/|^[^;]*[/+-](xml|yaml|csv)\s*(;|$)/i.test(mediaType);
}
