import { getProxyForUrl } from 'proxy-from-env';
import { Agent, Pool, ProxyAgent, type buildConnector, type Dispatcher } from 'undici';
import { SemantikError } from './errors';
import { DEADLINES } from './limits';

const TCP_KEEPALIVE_AFTER_MS = 30_000;
/** An unused connection closes after this long, well before a load balancer would drop it. */
const IDLE_MS = 30_000;

/** The host's rules for where a connection may go. */
export interface EgressFilter {
	validateUrl(url: URL): Promise<{ ok: true } | { ok: false; error: Error }>;
	createSecureLookup(): Extract<buildConnector.BuildOptions, { lookup?: unknown }>['lookup'];
}

/** The proxy that the environment sets for `url`, or ''. For https, `HTTP_PROXY` is the last resort. */
export const proxyFor = ({ href, protocol, hostname, port }: URL): string =>
	getProxyForUrl(href) ||
	(protocol === 'https:' ? getProxyForUrl(`http://${hostname}:${port || 443}`) : '');

/** Kept-alive connections. `signal` ends one that is still connecting, which `destroy` does not. */
export function createDispatcher(
	proxy: string,
	egress?: EgressFilter,
	signal?: AbortSignal,
): Dispatcher {
	const idle = { keepAliveTimeout: IDLE_MS, keepAliveMaxTimeout: IDLE_MS };
	const socket = {
		signal,
		timeout: DEADLINES.connectMs,
		keepAlive: true,
		keepAliveInitialDelay: TCP_KEEPALIVE_AFTER_MS,
	};
	if (!proxy)
		return new Agent({ ...idle, connect: { ...socket, lookup: egress?.createSecureLookup() } });
	if (!/^(https?|socks5?):$/.test(URL.parse(proxy)?.protocol ?? '')) {
		// The address is not quoted, since it may hold a password.
		const cause = 'The proxy that the environment names is not an http, https or socks5 address';
		throw new SemantikError({ code: 'proxy', cause, retry: 'no' });
	}
	return new ProxyAgent({
		...idle,
		uri: proxy,
		// With this set, undici would speak TLS to a SOCKS5 proxy too.
		proxyTls: proxy.startsWith('socks') ? undefined : socket,
		// Proxies commonly allow CONNECT to port 443 alone. An https target is tunnelled regardless.
		proxyTunnel: false,
		clientFactory: (origin, options) =>
			new Pool(origin, { ...options, headersTimeout: DEADLINES.connectMs }),
	});
}
