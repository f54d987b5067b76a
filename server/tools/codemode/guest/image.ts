/** `<mime type>,<base64>` for what a script passed to `image()`. Model providers reject a whole request over one bad image. */
export function readImage(value: unknown): string {
  const block = Object(value);
  const source: unknown =
    typeof value === "string" ? value : (block.image_url ?? (block.type === "image" ? block.data : undefined));
  if (typeof source !== "string" || source === "") {
    throw new TypeError(
      'image() takes a base64 data: URL, { image_url }, or a block { type: "image", data, mimeType }.',
    );
  }
  const prefix = /^data:[^,]*;base64(;[^,]*)?,/i.exec(source.slice(0, 256))?.[0];
  if (!prefix && source !== block.data)
    throw new TypeError("image() cannot fetch anything. It needs a base64 data: URL.");
  const data = source.slice(prefix?.length).replace(/\s+/g, "");
  const padding = data.slice(/[^A-Za-z0-9+/]|$/.exec(data)!.index);
  if (data.length % 4 !== 0 || !["", "=", "=="].includes(padding))
    throw new TypeError("image() got data that is not whole base64.");
  // The declared type is often wrong, so the first bytes decide.
  const start = atob(data.slice(0, 16));
  if (start.startsWith("\x89PNG\r\n\x1a")) return `image/png,${data}`;
  if (start.startsWith("\xff\xd8\xff") && start[3] !== "\xf7") return `image/jpeg,${data}`;
  if (/^GIF8[79]a/.test(start)) return `image/gif,${data}`;
  if (/^RIFF.{4}WEBP/s.test(start)) return `image/webp,${data}`;
  throw new TypeError("image() takes only PNG, JPEG, GIF and WebP.");
}
