import { hash } from 'node:crypto';
import type { PublishRequest, Target } from '../../api/client';
import { digest } from '../../api/digest';
import { excerpt, stoppedError } from '../../api/errors';
import { LIMITS } from '../../api/limits';
import { cutAtBreak } from '../../host/cutText';
import { requireField } from '../../host/inputFields';
import { ORIGIN, originToWrite } from '../../host/origin';
import { Problem } from '../../host/problem';
import { checkBytes, gaveNothing, isBlank, toText, toTrimmed } from '../../host/values';
import { toVector } from '../../host/vector';
import type { Run } from '../operation';
import * as form from './form';
import { METADATA_PATHS, readMetadata } from './metadata';
import { hasControl, withinLimits, type Entry } from './metadataLimits';

const LONGEST_SPLIT_BYTES = 10_000_000;
/** Holds the room of the time, which is written when the message is first sent. */
const SOME_TIME = new Date(0).toISOString();

/** An expression with one of these gives another value in each run. */
const CHANGES_BY_ITSELF =
	/\$now|\$today|\$execution|\bDate(Time)?\.(now|local|utc)|new Date\(\)|random/i;

/** What one input item is to store. It is plain data, since a failed execution keeps it. */
export interface Draft {
	target: Target;
	/** One for each message. A vector without text has one empty text. */
	texts: string[];
	partBytes: number;
	vector?: number[];
	/** Without what the node adds. */
	metadata: Entry[];
	metadataChanges: string[];
	key: string;
	/** The user gave the key. */
	ownKey: boolean;
	ack: string;
	addsTime: boolean;
	/** Absent unless it is to wait until searchable. */
	waitMs?: number;
	warnings: string[];
	/** The mark of the workflow whose trigger has led to it. */
	origin?: string;
	/** The names of its metadata that are empty or have no value. */
	blank: string[];
	/** These stand for the message, for where it goes, and for both. By them a later run knows the row again. */
	message: string;
	place: string;
	content: string;
	/** Its metadata differ from run to run. */
	changesByItself?: boolean;
}

export const placeOf = (server: string, { namespace, model, dimensions }: Target): string =>
	digest(server, namespace.toLowerCase(), model, dimensions);

/** Parts within `bytes`. They join up to `text`, but none is only white space. */
async function split({ loop }: Run, text: string, bytes: number): Promise<string[]> {
	const size = Buffer.byteLength(text);
	if (size <= bytes) return [text];
	if (size > LONGEST_SPLIT_BYTES) {
		throw new Problem(
			`Text is ${size} bytes; ${form.SPLIT.label} takes up to ${LONGEST_SPLIT_BYTES}`,
			'Divide it into several items first.',
		);
	}
	const parts: string[] = [];
	let start = 0;
	await loop.each(Infinity, () => {
		const part = cutAtBreak(text.slice(start), bytes);
		if (!isBlank(part)) parts.push(part);
		return (start += part.length) < text.length;
	});
	// Half a text must not be taken for the whole by a later try.
	if (start < text.length) throw stoppedError();
	return parts;
}

function checkText({ parameters }: Run, text: string, hasVector: boolean): string {
	let fix = `Shorten it, or turn on ${form.SPLIT.label} in Options.`;
	if (hasVector) fix = 'Shorten it. Text that comes with a vector cannot be split.';
	else if (parameters.get('operation') === 'route')
		fix = 'Route by its start or by a summary. The item keeps all its fields.';
	checkBytes(text, LIMITS.textBytes, form.TEXT.label, fix);
	return text;
}

function checkKey(key: string): void {
	checkBytes(key, LIMITS.idempotencyKeyBytes, form.KEY.label, 'Shorten it.');
	if (!hasControl(key)) return;
	throw new Problem(`${form.KEY.label} holds a newline or another control character`, 'Remove it.');
}

function textOfField({ parameters, items }: Run, item: number, mayBeEmpty: boolean): unknown {
	const { label } = form.TEXT_FIELD;
	const name = form.TEXT_FIELD.read(parameters, item);
	if (name === undefined) return undefined;
	const value = requireField(items, item, name, label);
	if (!isBlank(value) || mayBeEmpty) return value;
	throw new Problem(
		`${label} names "${excerpt(name)}", which is empty in this item`,
		'Fill the field, or filter such items out first.',
	);
}

/** Beside a vector the text may be empty. A field that is not there at all is still a mistake. */
function readText(run: Run, item: number, hasVector: boolean): unknown {
	const { parameters } = run;
	const fromField = form.TEXT_SOURCE.read(parameters) === 'field';
	let text: unknown;
	if (fromField) text = textOfField(run, item, hasVector);
	else if (!hasVector) text = form.TEXT.read(parameters, item);
	else {
		text = form.TEXT.raw(parameters, item);
		const { path, label } = form.TEXT;
		if (
			text === undefined
				? parameters.isExpression(path)
				: !isBlank(text) && parameters.gaveNothing(path, text)
		)
			throw gaveNothing(label);
	}
	if (!isBlank(text)) return text;
	if (hasVector) return undefined;
	const { label } = fromField ? form.TEXT_FIELD : form.TEXT;
	throw new Problem(
		`${label} is empty`,
		`Fill in ${label}${parameters.get('operation') === 'route' ? '' : ', or give a Vector in Options'}.`,
	);
}

function readPartBytes({ parameters }: Run, item: number): number | undefined {
	const size = form.PART_SIZE.read(parameters, item);
	// Whoever adds only a Part Size means the text to be split.
	const splits = form.SPLIT.isSet(parameters)
		? form.SPLIT.read(parameters, item)
		: size !== undefined;
	return splits ? (size ?? LIMITS.textBytes) : undefined;
}

/** The metadata that the node writes itself. `part` counts from 1. */
function addedMetadata(
	part: number,
	parts: number,
	time: string | false,
	origin?: string,
): Entry[] {
	const added: Entry[] = [];
	if (parts > 1) added.push(['part', String(part)], ['parts', String(parts)]);
	if (time) added.push(['published_at', time]);
	if (origin) added.push([ORIGIN, origin]);
	return added;
}

const keyOf = (key: string, part: number, parts: number): string =>
	parts > 1 ? `${key}#${part}` : key;

/** As Semantik stores it. In n8n, `new Float32Array(vector)` takes many times as long. */
function asFloats(vector: number[]): Float32Array {
	const floats = new Float32Array(vector.length);
	for (let index = 0; index < vector.length; index++) floats[index] = vector[index];
	return floats;
}

/** What is the same for all items of a run. */
function aboutForm({ parameters, context }: Run): {
	origin?: string;
	changing: Record<'text' | 'metadata' | 'key', boolean>;
} {
	const changes = (...paths: string[]): boolean =>
		paths.some(
			(path) =>
				parameters.isExpression(path) &&
				CHANGES_BY_ITSELF.test(JSON.stringify(parameters.saved(path))),
		);
	return parameters.remember(aboutForm, () => ({
		origin: originToWrite(context),
		changing: {
			text: changes(form.TEXT.path),
			metadata: changes(...METADATA_PATHS),
			key: changes(form.KEY.path),
		},
	}));
}

/** Reads and checks an item. Nothing is sent. `id` is its key unless the user gives one. */
export async function readDraft(run: Run, id: string, item: number): Promise<Draft> {
	const { parameters } = run;
	const { origin, changing } = aboutForm(run);
	const connection = run.connection(item);
	const target = connection.target(item);
	const addsTime = form.ADD_TIME.read(parameters, item);
	const rawVector = form.VECTOR.read(parameters, item);
	const rawText = readText(run, item, rawVector !== undefined);
	const rawKey = form.KEY.read(parameters, item);
	const vector =
		rawVector === undefined ? undefined : toVector(rawVector, target.dimensions, form.VECTOR.label);
	const text = rawText === undefined ? '' : toText(rawText, form.TEXT.label);
	const partBytes = readPartBytes(run, item);
	const texts =
		partBytes && !vector ? await split(run, text, partBytes) : [checkText(run, text, !!vector)];
	const key = rawKey === undefined ? id : toTrimmed(rawKey, form.KEY.label);

	// The last part has the longest key and the most metadata, so what fits it fits all.
	const last = texts.length;
	checkKey(keyOf(key, last, last));
	const { entries, warnings, blank } = readMetadata(run, item);
	const added = addedMetadata(last, last, addsTime && SOME_TIME, origin);
	const { metadata, changes } = withinLimits(entries, added, form.FIT.read(parameters, item));
	// What changes by itself would make every row of the next run look new.
	const lasting = JSON.stringify([
		changing.text ? run.items[item].json : texts,
		!changing.metadata && metadata,
		rawKey !== undefined && !changing.key && key,
	]);
	const vectorHash = vector ? hash('sha256', asFloats(vector)) : '';
	const message = hash('sha256', lasting + vectorHash, 'base64url').slice(0, 22);
	const place = parameters.remember(target, () => placeOf(connection.server, target));
	return {
		origin,
		blank,
		message,
		place,
		content: place + message,
		changesByItself: changing.metadata,
		target,
		texts,
		partBytes: partBytes ?? LIMITS.textBytes,
		vector,
		metadata,
		metadataChanges: changes,
		key,
		ownKey: rawKey !== undefined,
		ack: form.ACK.read(parameters, item),
		addsTime,
		waitMs: form.WAIT.read(parameters, item)
			? form.WAIT_LIMIT.read(parameters, item) * 1000
			: undefined,
		warnings:
			changes.length > 0
				? [...warnings, 'Some metadata was changed to fit: see "metadata_changes".']
				: warnings,
	};
}

/** The request for one part, which counts from 0. */
export function requestOf(draft: Draft & { publishedAt?: string }, part: number): PublishRequest {
	const { target, texts, vector, key, ack, addsTime, publishedAt = SOME_TIME } = draft;
	const added = addedMetadata(part + 1, texts.length, addsTime && publishedAt, draft.origin);
	const entries = [...draft.metadata, ...added];
	return {
		namespace: target.namespace,
		model: target.model,
		dimensions: target.dimensions,
		items: [{ text: texts[part] || undefined, vector }],
		metadata: entries.length > 0 ? Object.fromEntries(entries) : undefined,
		idempotency_key: keyOf(key, part + 1, texts.length),
		ack,
	};
}
