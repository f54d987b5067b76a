import type { NextConfig } from "next";

const config: NextConfig = {
  // `npm run lint` runs tsc over the pages and the backend together.
  typescript: { ignoreBuildErrors: true },
  images: { unoptimized: true },
  poweredByHeader: false,
  devIndicators: false,
  // `npm run dev` would otherwise write files into the checkout.
  agentRules: false,
};

export default config;
