/** @type {import("next").NextConfig} */
const config = {
  // The built pages are plain files, so an installation needs no Next. server/api/built-pages.ts serves them.
  ...(process.env.NODE_ENV === "production" && { output: "export", distDir: "dist/pages" }),
  // `npm run lint` runs tsc over the pages and the backend together.
  typescript: { ignoreBuildErrors: true },
  images: { unoptimized: true },
  poweredByHeader: false,
  devIndicators: false,
  // `npm run dev` would otherwise write files into the checkout.
  agentRules: false,
  // Next allows only localhost to open its reload socket, and Toolyard listens on this address.
  allowedDevOrigins: ["127.0.0.1"],
};

export default config;
