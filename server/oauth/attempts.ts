import {
  computeScopeUnion,
  exchangeAuthorization,
  OAuthError,
  startAuthorization,
  validateAuthorizationResponseIssuer,
} from "@modelcontextprotocol/client";
import { randomToken } from "../accounts/tokens.ts";
import { messageOf, ToolyardError } from "../model/errors.ts";
import type { Masker } from "../model/masker.ts";
import type { Person } from "../model/people.ts";
import type { AuthorizedParts } from "./authorized-fetch.ts";
import type { Outcome } from "./callback-page.ts";
import { CALLBACK_PATH, chooseClient, configuredClient } from "./clients.ts";
import { type Discovery, issuedTokens, type OAuthClient, secretsOf } from "./credential.ts";
import { discover } from "./discovery.ts";
import { fixedPort, listenOnLoopback, loopbackUri, type Redirect } from "./redirects.ts";
import { isSecureUrl, oauthClient, oauthFailure, secureUrl } from "./requests.ts";
import type { SignIn } from "./sign-ins.ts";
import { type OAuthTarget, signInId, type SignInTarget } from "./target.ts";

const ATTEMPT_MAX_MS = 10 * 60_000;

export interface StartOptions {
  /** A command on the host asked, so the panel may be neither open nor running. */
  isLocalCommand?: boolean;
  /** The loopback name that the panel is open under. */
  panelHostname?: string;
}

export interface Started {
  authorizationUrl: string;
  redirectUri: string;
  /** The browser will end on a page that does not load, whose address the person must paste. */
  needsPaste: boolean;
}

interface Attempt extends StartOptions {
  target: OAuthTarget;
  discovery: Discovery;
  client: OAuthClient;
  scope: string | undefined;
  codeVerifier: string;
  redirect: Redirect;
  started: Started;
  state: string;
  timer: NodeJS.Timeout;
}

export interface AttemptsParts extends AuthorizedParts {
  masker: Masker;
  baseUrl(): string;
}

/** Sign-ins that wait for a person's approval. A new one for the same server ends the one before. */
export class Attempts {
  readonly #parts: AttemptsParts;
  /** By sign-in, until the tokens are saved. */
  readonly #latest = new Map<string, Attempt>();
  /** By `state`, until an answer arrives. */
  readonly #unanswered = new Map<string, Attempt>();
  /** Why each sign-in's last attempt came to nothing. */
  readonly #problems = new Map<string, string>();

  constructor(parts: AttemptsParts) {
    this.#parts = parts;
  }

  statusOf(target: SignInTarget): { waiting?: Started; problem?: string } {
    return { waiting: this.#latest.get(signInId(target))?.started, problem: this.#problems.get(signInId(target)) };
  }

  async start(target: OAuthTarget, options: StartOptions): Promise<Started> {
    const { signIns, challenges, masker, baseUrl } = this.#parts;
    const id = signInId(target);
    // An authorization server that has forgotten our registration says so only on its own page.
    const isSecondTry = this.#latest.has(id) || this.#problems.has(id);
    this.cancel(target);
    let redirect: Redirect | undefined;
    try {
      const discovery = await discover(target, challenges.get(id));
      const metadata = discovery.authorizationServerMetadata;
      secureUrl(metadata.authorization_endpoint, "sign-in page");
      secureUrl(metadata.token_endpoint, "token endpoint");
      if (!metadata.code_challenge_methods_supported?.includes("S256"))
        throw new ToolyardError("server_error", "Its authorization server does not offer PKCE with S256.");
      const signIn = await signIns.get(target);
      const scope = this.#scope(target, signIn, discovery);
      const state = randomToken();
      redirect = await this.#redirect(target, options, state);
      const earlier = isSecondTry && !configuredClient(target) ? undefined : signIn.credential;
      const client = await chooseClient(target, {
        metadata,
        redirectUri: redirect.uri,
        scope,
        earlier,
        baseUrl: baseUrl(),
      });
      masker.add(...secretsOf({ clientInformation: client }));
      const { authorizationUrl, codeVerifier } = await startAuthorization(metadata.issuer, {
        metadata,
        clientInformation: client,
        redirectUrl: redirect.uri,
        resource: discovery.resource,
        scope,
        state,
      });
      const started = {
        authorizationUrl: authorizationUrl.href,
        redirectUri: redirect.uri,
        needsPaste: !redirect.isAnswered,
      };
      const timer = setTimeout(
        () => this.#end(attempt, "The sign-in was not approved within 10 minutes."),
        ATTEMPT_MAX_MS,
      ).unref();
      const attempt: Attempt = {
        ...options,
        target,
        discovery,
        client,
        scope,
        codeVerifier,
        redirect,
        started,
        state,
        timer,
      };
      this.cancel(target);
      this.#latest.set(id, attempt);
      this.#unanswered.set(state, attempt);
      this.#parts.changes.announce({ topic: "status", userId: target.person.id });
      return started;
    } catch (error) {
      redirect?.listener?.close();
      throw oauthFailure(`Cannot sign in to "${target.name}".`, error);
    }
  }

  /** The loopback name under which the browser that began this attempt has its session. */
  panelHostname(answer: URLSearchParams): string | undefined {
    return this.#unanswered.get(answer.get("state") ?? "")?.panelHostname;
  }

  /** Redeems an authorization server's answer for the person who brings it. Resolves to the server's name. */
  async finish(person: Person, answer: URLSearchParams): Promise<string> {
    const attempt = this.#unanswered.get(answer.get("state") ?? "");
    if (!attempt) throw new ToolyardError("not_found", "That sign-in has expired or was used already. Start it again.");
    this.#unanswered.delete(attempt.state);
    clearTimeout(attempt.timer);
    const { target } = attempt;
    try {
      // Otherwise anyone could send their sign-in link to a colleague, and be given the colleague's account.
      if (person.id !== target.person.id)
        throw new ToolyardError("forbidden", "It was started by one person and approved by another.");
      await this.#parts.signIns.exclusively(target, () => this.#redeem(attempt, answer));
    } catch (error) {
      const failure = oauthFailure(`The sign-in to "${target.name}" failed.`, error);
      this.#end(attempt, failure.message);
      throw failure;
    }
    this.#end(attempt);
    this.#parts.changes.announce({ topic: "sign-ins", userId: person.id });
    return target.name;
  }

  /** As `finish`, for a page to show. */
  outcomeOf(person: Person, answer: URLSearchParams): Promise<Outcome> {
    return this.finish(person, answer).then(
      (server) => ({ server }),
      (error: unknown) => ({ problem: this.#parts.masker.mask(messageOf(error)) }),
    );
  }

  cancel(target: SignInTarget): void {
    const attempt = this.#latest.get(signInId(target));
    this.#problems.delete(signInId(target));
    if (attempt) this.#end(attempt);
  }

  close(): void {
    for (const attempt of [...this.#latest.values()]) this.#end(attempt);
  }

  async #redeem(
    { target, discovery, client, scope, codeVerifier, redirect }: Attempt,
    answer: URLSearchParams,
  ): Promise<void> {
    const metadata = discovery.authorizationServerMetadata;
    const [code, error, iss = undefined] = [answer.get("code"), answer.get("error"), ...answer.getAll("iss")];
    // Not even an error is believed when it comes from another issuer.
    const issParameterSupported = metadata.authorization_response_iss_parameter_supported === true && !error;
    validateAuthorizationResponseIssuer({ iss, expectedIssuer: metadata.issuer, issParameterSupported });
    if (error) throw new OAuthError(error, answer.get("error_description") ?? error);
    if (!code) throw new ToolyardError("invalid_input", "The address holds no code.");
    const response = await exchangeAuthorization(metadata.issuer, {
      metadata,
      clientInformation: client,
      authorizationCode: code,
      iss,
      codeVerifier,
      redirectUri: redirect.uri,
      resource: discovery.resource,
      fetchFn: oauthClient(target.fetch),
    });
    const clientInformation = configuredClient(target) ? undefined : client;
    const credential = { discovery, clientInformation, ...issuedTokens(response, scope) };
    await this.#parts.signIns.update(target, () => ({ credential, wantedScope: undefined, endedBecause: undefined }));
    await this.#parts.destinations.grant(target);
  }

  /** A challenge may name only what is missing, so what was granted before is asked for again. */
  #scope(target: OAuthTarget, { credential, wantedScope }: SignIn, discovery: Discovery): string | undefined {
    const challenged = this.#parts.challenges.get(signInId(target))?.scope;
    const scope =
      computeScopeUnion(target.entry.oauth?.scope, wantedScope && credential?.tokens?.scope, wantedScope, challenged) ??
      computeScopeUnion(...(discovery.resourceMetadata?.scopes_supported ?? []));
    const offersOffline = discovery.authorizationServerMetadata.scopes_supported?.includes("offline_access");
    return scope && offersOffline ? computeScopeUnion(scope, "offline_access") : scope;
  }

  async #redirect({ person, entry: { oauth } }: OAuthTarget, options: StartOptions, state: string): Promise<Redirect> {
    const baseUrl = this.#parts.baseUrl();
    const port = fixedPort(oauth);
    const isSet = port !== undefined || oauth?.callbackUrl !== undefined;
    const wantsListener = options.isLocalCommand && oauth?.clientRegistration !== "cimd";
    if (!isSet && !wantsListener && isSecureUrl(baseUrl))
      return { uri: `${baseUrl}${CALLBACK_PATH}`, isAnswered: true };
    if (person.role !== "owner") return { uri: loopbackUri(oauth, port), isAnswered: false };
    for (const other of this.#latest.values()) {
      if (port !== undefined && other.redirect.listener && fixedPort(other.target.entry.oauth) === port)
        this.#end(other, "Another sign-in took its callback port.");
    }
    return listenOnLoopback(oauth, async (answer) =>
      answer.get("state") === state
        ? this.outcomeOf(person, answer)
        : { problem: "That is not the sign-in that Toolyard waits for." },
    );
  }

  #end(attempt: Attempt, problem?: string): void {
    const id = signInId(attempt.target);
    clearTimeout(attempt.timer);
    attempt.redirect.listener?.close();
    this.#unanswered.delete(attempt.state);
    if (this.#latest.get(id) !== attempt) return;
    this.#latest.delete(id);
    if (problem) this.#problems.set(id, this.#parts.masker.mask(problem));
    this.#parts.changes.announce({ topic: "status", userId: attempt.target.person.id });
  }
}
