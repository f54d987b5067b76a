import {
  computeScopeUnion,
  exchangeAuthorization,
  OAuthError,
  startAuthorization,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import { isSecureUrl } from "../../domain/server-entry.ts";
import { randomToken } from "../../team/accounts/tokens.ts";
import { messageOf, ToolyardError } from "../../domain/errors.ts";
import type { Masker } from "../../domain/masker.ts";
import type { Person } from "../../domain/people.ts";
import type { Attempt, Attempts, Started } from "./attempts.ts";
import type { Outcome } from "./callback-page.ts";
import { CALLBACK_PATH, chooseClient, configuredClient } from "./clients.ts";
import { type Discovery, issuedTokens, secretsOf } from "./credential.ts";
import { destinationNow } from "./destinations.ts";
import { adaptSignInPage, resourceFor, scopeToApprove } from "./dialects.ts";
import { type Challenge, discover, issuerIn } from "./discovery.ts";
import type { TokenParts } from "./persons-tokens.ts";
import { fixedPort, listenOnLoopback, loopbackUri, type Redirect } from "./redirects.ts";
import { oauthClient, oauthFailure, secureUrl } from "./requests.ts";
import { NO_SERVER_SIGN_IN, type ServerSignIn } from "./server-sign-ins.ts";
import { type OAuthTarget, serverSignInId, type ServerSignInTarget } from "./target.ts";

/** Someone who brings an authorization server's answer, and how to get a server of theirs as it is now. */
export interface Bearer {
  person: Person;
  resolve(scopeId: string, name: string): Promise<OAuthTarget>;
}

export interface StartOptions {
  /** A command on the host asked, so the panel may be neither open nor running. */
  isLocalCommand?: boolean;
  panelHostname?: string;
}

export interface FlowParts extends TokenParts {
  attempts: Attempts;
  masker: Masker;
  baseUrl(): string;
}

/** The two halves of a sign-in: up to the page that a person approves, and from its answer to saved tokens. */
export class ServerSignInFlow {
  readonly #parts: FlowParts;

  constructor(parts: FlowParts) {
    this.#parts = parts;
  }

  async start(target: OAuthTarget, { isLocalCommand = false, panelHostname }: StartOptions): Promise<Started> {
    const { attempts, signIns, masker, baseUrl } = this.#parts;
    // An authorization server that has forgotten our registration says so only on its own page.
    const isSecondTry = await this.cancel(target);
    const state = randomToken();
    let redirect: Redirect | undefined;
    try {
      const signIn = await signIns.get(target);
      const challenge = this.#challenge(target, signIn);
      const discovery = await discover(target, challenge);
      const metadata = discovery.authorizationServerMetadata;
      if (!metadata.authorization_endpoint)
        throw new ToolyardError(
          "server_error",
          "Its authorization server has no sign-in page. Set oauth.grantType to client_credentials.",
        );
      secureUrl(metadata.authorization_endpoint, "sign-in page");
      secureUrl(metadata.token_endpoint, "token endpoint");
      // Entra ID and Cognito check PKCE without saying so.
      if (metadata.code_challenge_methods_supported?.includes("S256") === false)
        throw new ToolyardError("server_error", "Its authorization server does not offer PKCE with S256.");
      const scope = this.#scope(target, signIn, discovery, challenge);
      redirect = await this.#redirect(target, isLocalCommand, state);
      const redirectUri = redirect.uri;
      const earlier = isSecondTry && !configuredClient(target) ? undefined : signIn.credential;
      const client = await chooseClient(target, { metadata, redirectUri, scope, earlier, baseUrl: baseUrl() });
      masker.add(...secretsOf({ clientInformation: client }));
      const { authorizationUrl, codeVerifier } = await startAuthorization(metadata.issuer, {
        ...{ metadata, scope, state },
        clientInformation: client,
        redirectUrl: redirectUri,
        resource: resourceFor(discovery, scope),
      });
      adaptSignInPage(metadata, authorizationUrl);
      const started = { authorizationUrl: authorizationUrl.href, redirectUri, needsPaste: !redirect.isAnswered };
      const server = { scopeId: target.scope.id, name: target.name, destination: destinationNow(target) };
      const request = { state, discovery, client, scope, codeVerifier, started, panelHostname };
      await attempts.begin(
        { serverSignInId: serverSignInId(target), userId: target.person.id, ...server, ...request },
        redirect.listener,
      );
      return started;
    } catch (error) {
      redirect?.listener?.close();
      throw oauthFailure(`Cannot sign in to "${target.name}".`, error);
    }
  }

  cancel(target: ServerSignInTarget): Promise<boolean> {
    return this.#parts.attempts.cancel({ serverSignInId: serverSignInId(target), userId: target.person.id });
  }

  /** The loopback name under which the browser that began this attempt has its session. */
  async panelHostname(answer: URLSearchParams): Promise<string | undefined> {
    return (await this.#parts.attempts.peek(answer.get("state") ?? ""))?.panelHostname;
  }

  /** Resolves to the server's name. */
  async finish({ person, resolve }: Bearer, answer: URLSearchParams): Promise<string> {
    const { attempts, signIns, masker, changes } = this.#parts;
    const attempt = await attempts.take(answer.get("state") ?? "");
    if (!attempt) throw new ToolyardError("not_found", "That sign-in has expired or was used already. Start it again.");
    try {
      // Otherwise anyone could send their sign-in link to a colleague, and be given the colleague's account.
      if (person.id !== attempt.userId)
        throw new ToolyardError("forbidden", "It was started by one person and approved by another.");
      const target = await resolve(attempt.scopeId, attempt.name);
      if (target.scope.id !== attempt.scopeId || destinationNow(target) !== attempt.destination)
        throw new ToolyardError("conflict", "The server was changed meanwhile. Start again.");
      await signIns.exclusively(target, () => this.#redeem(target, attempt, answer));
    } catch (error) {
      const failure = oauthFailure(`The sign-in to "${attempt.name}" failed.`, error);
      await attempts.end(attempt, masker.mask(failure.message));
      throw failure;
    }
    changes.announce({ topic: "sign-ins", userId: person.id });
    await attempts.end(attempt);
    return attempt.name;
  }

  /** As `finish`, for a page to show. */
  outcomeOf(bearer: Bearer, answer: URLSearchParams): Promise<Outcome> {
    return this.finish(bearer, answer).then(
      (server) => ({ server }),
      (error: unknown) => ({ problem: this.#parts.masker.mask(messageOf(error)) }),
    );
  }

  async #redeem(target: OAuthTarget, attempt: Attempt, answer: URLSearchParams): Promise<void> {
    const { discovery, client, scope, codeVerifier, started } = attempt;
    const metadata = discovery.authorizationServerMetadata;
    const [code, error, iss] = [answer.get("code"), answer.get("error"), issuerIn(answer, target, metadata)];
    if (error) {
      // Not even an error is believed when it comes from another issuer.
      validateAuthorizationResponseIssuer({ iss, expectedIssuer: metadata.issuer, issParameterSupported: false });
      throw new OAuthError(error, answer.get("error_description") ?? error);
    }
    if (!code) throw new ToolyardError("invalid_input", "The address holds no code.");
    const response = await exchangeAuthorization(metadata.issuer, {
      ...{ metadata, iss, codeVerifier },
      clientInformation: client,
      authorizationCode: code,
      redirectUri: started.redirectUri,
      resource: resourceFor(discovery, scope),
      fetchFn: oauthClient(target.fetch),
    });
    // A registered client's secret stays in the server's settings.
    const clientInformation = configuredClient(target) ? undefined : client;
    const credential = { discovery, clientInformation, ...issuedTokens(response, scope) };
    await this.#parts.signIns.update(target, () => ({ ...NO_SERVER_SIGN_IN, credential }));
    await this.#parts.destinations.allow(target);
  }

  /** A server that refuses only calls has not refused this process yet, if it has just started. */
  #challenge(target: OAuthTarget, { needed, credential }: ServerSignIn): Challenge {
    const url = needed?.resourceMetadataUrl ?? credential?.discovery?.resourceMetadataUrl;
    const stored = { scope: needed?.scope, resourceMetadataUrl: URL.parse(url ?? "") ?? undefined };
    return this.#parts.challenges.get(serverSignInId(target)) ?? stored;
  }

  /** A challenge may name only what is missing, so what was granted before is asked for again. */
  #scope(
    target: OAuthTarget,
    { credential, wantedScope }: ServerSignIn,
    discovery: Discovery,
    challenge: Challenge,
  ): string | undefined {
    const scope =
      computeScopeUnion(target.entry.oauth?.scope, credential?.tokens?.scope, wantedScope, challenge.scope) ??
      computeScopeUnion(...(discovery.resourceMetadata?.scopes_supported ?? []));
    return scopeToApprove(discovery.authorizationServerMetadata, scope);
  }

  async #redirect(target: OAuthTarget, isLocalCommand: boolean, state: string): Promise<Redirect> {
    const { person } = target;
    const { oauth } = target.entry;
    const baseUrl = this.#parts.baseUrl();
    const port = fixedPort(oauth);
    const isLoopback =
      port !== undefined || oauth?.callbackUrl || (isLocalCommand && oauth?.clientRegistration !== "cimd");
    if (!isLoopback && isSecureUrl(baseUrl)) return { uri: `${baseUrl}${CALLBACK_PATH}`, isAnswered: true };
    if (person.role !== "owner") return { uri: loopbackUri(oauth, port), isAnswered: false };
    if (port !== undefined) await this.#parts.attempts.freePort(port);
    return listenOnLoopback(oauth, async (answer) =>
      answer.get("state") === state
        ? this.outcomeOf({ person, resolve: async () => target }, answer)
        : { problem: "That is not the sign-in that Toolyard waits for." },
    );
  }
}
