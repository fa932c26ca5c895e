/**
 * An extension that makes pi obey ANTHROPIC_BASE_URL and its relatives. pi takes a provider's key from the
 * environment but not its address, so it would send the key and the chat to the public host.
 */

import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

const env = process.env;

interface Redirect {
  publicHost: RegExp;
  url: string | undefined;
  /** The key that the environment has for that address, and the headers that can carry one. */
  key?: string | undefined;
  keyHeaders?: string[];
}

const REDIRECTS: Record<string, Redirect> = {
  anthropic: {
    publicHost: /^api\.anthropic\.com$/,
    url: env.ANTHROPIC_BASE_URL,
    key: ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"].find((name) => env[name]),
    keyHeaders: ["Authorization", "X-Api-Key"],
  },
  openai: {
    publicHost: /^api\.openai\.com$/,
    url: env.OPENAI_BASE_URL || env.OPENAI_API_BASE,
    key: env.OPENAI_API_KEY && "OPENAI_API_KEY",
    keyHeaders: ["Authorization"],
  },
  google: {
    publicHost: /^generativelanguage\.googleapis\.com$/,
    // Google's own client adds the version, and pi does not.
    url: env.GOOGLE_GEMINI_BASE_URL && `${env.GOOGLE_GEMINI_BASE_URL.replace(/\/$/, "")}/v1beta`,
    key: env.GEMINI_API_KEY && "GEMINI_API_KEY",
    keyHeaders: ["x-goog-api-key"],
  },
  "amazon-bedrock": { publicHost: /\.amazonaws\.com$/, url: env.ANTHROPIC_BEDROCK_BASE_URL },
};

export default function (pi: ExtensionAPI): void {
  pi.on("session_start", (_event, { modelRegistry }) => {
    for (const [provider, { publicHost, url, key, keyHeaders = [] }] of Object.entries(REDIRECTS)) {
      if (!url) continue;
      const models = modelRegistry.getAll().filter((model) => model.provider === provider);
      // An address in pi's own models.json stands.
      if (!models.some((model) => publicHost.test(URL.parse(model.baseUrl)?.hostname ?? ""))) continue;
      // pi prefers its stored login to the environment's key, but that login is for the public host.
      const replaced = key && modelRegistry.getProviderAuthStatus(provider).source === "stored" ? keyHeaders : [];
      const headers = replaced.map((name) => [name, name === "Authorization" ? `Bearer $${key}` : `$${key}`]);
      pi.registerProvider(provider, { baseUrl: url, headers: Object.fromEntries(headers) });
    }
  });
}
