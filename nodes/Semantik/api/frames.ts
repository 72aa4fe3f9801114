import { createParser } from 'eventsource-parser';
import { exactInteger, parseObject } from './json';
import { READ_LIMITS } from './limits';
import type { BodyReader } from './transport';

export interface MatchFrame {
	message_id: string;
	score?: number;
	seq?: string;
	lead?: number;
	vector?: number[];
}

export interface FrameListener {
	subscribed(subscriptionId: string): void;
	match(match: MatchFrame): void;
	/** `count` is absent when the frame does not say. */
	missed(count: number | undefined): void;
	/** A `match` frame with no id to go by. */
	unreadable(data: string): void;
	keepalive(): void;
	/** A frame passed the size limit. Nothing more can be read. */
	overflow(): void;
}

function readMatch(data: string): MatchFrame | undefined {
	const frame = parseObject(data);
	const id = frame?.message_id;
	if (!frame || typeof id !== 'string') return undefined;
	if (id === '' || id.length > READ_LIMITS.messageIdCharacters) return undefined;
	const match: MatchFrame = { message_id: id, score: frame.score as number | undefined };
	if (frame.seq !== undefined) match.seq = exactInteger(data, 'seq', frame.seq);
	if (typeof frame.lead === 'number') match.lead = frame.lead;
	if (Array.isArray(frame.vector)) match.vector = frame.vector;
	return match;
}

/** Turns the bytes of a subscription, split anywhere, into calls on `listener`. */
export function frameReader(listener: FrameListener): BodyReader {
	const decoder = new TextDecoder();
	const parser = createParser({
		maxBufferSize: READ_LIMITS.frameCharacters,
		onComment: () => listener.keepalive(),
		onError: ({ type }) => type === 'max-buffer-size-exceeded' && listener.overflow(),
		onEvent({ event, data }) {
			if (event === 'match') {
				const match = readMatch(data);
				if (match) listener.match(match);
				else listener.unreadable(data);
			} else if (event === 'missed') {
				const count = parseObject(data)?.count;
				listener.missed(typeof count === 'number' ? count : undefined);
			} else if (event === 'subscribed') {
				listener.subscribed(String(parseObject(data)?.subscription_id ?? 'a subscription'));
			}
		},
	});
	return (chunk) => parser.feed(decoder.decode(chunk, { stream: true }));
}
