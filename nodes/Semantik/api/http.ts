export interface Request {
	url: URL;
	headers: Record<string, string>;
	/** A request without one is a GET. */
	body?: string;
}

export type Headers = Record<string, string | string[] | undefined>;

export interface Reply {
	status: number;
	headers: Headers;
	text: string;
}

/** Sends one request and never follows a redirect. Any status is a reply; the rest is an error. */
export type Post = (request: Request) => Promise<Reply>;

/** A test holds the version to that of package.json. */
export const USER_AGENT = 'n8n-nodes-semantik/0.6.0';
