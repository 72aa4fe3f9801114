import type { PublishRequest, Target } from '../../api/client';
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
import { readMetadata } from './metadata';
import { hasControl, withinLimits, type MetadataPair } from './metadataLimits';
import { hashesOf, targetHashOf, type RowHashes, type RowValues } from './rowHashes';

const LONGEST_SPLIT_BYTES = 10_000_000;
/** Stands in for the publish time while sizes are checked. The true time is set when the message is first sent. */
const SOME_TIME = new Date(0).toISOString();

/** What one input item is to store. It is plain data, since a failed execution keeps it. */
export interface Draft extends RowHashes {
	target: Target;
	/** One for each message. A vector without text has one empty text. */
	texts: string[];
	partBytes: number;
	vector?: number[];
	/** The user's own, without the names that the node adds. */
	metadata: MetadataPair[];
	metadataChanges: string[];
	key: string;
	/** The user gave the key. */
	ownKey: boolean;
	ack: string;
	addsTime: boolean;
	/** The limit of Wait Until Searchable. Absent if that option is off. */
	waitMs?: number;
	warnings: string[];
	/** The workflow's mark, if a Semantik Trigger started this execution. */
	origin?: string;
	/** The names of its metadata that are empty or have no value, and of those whose field the item lacks. */
	blank: string[];
	missing?: string[];
}

/** Cuts `text` into parts of up to `bytes`. A part that is only white space is left out. */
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
	// The run was stopped half way. Without this error, a later try would take these parts for the whole text.
	if (start < text.length) throw stoppedError();
	return parts;
}

function checkText({ offers }: Run, text: string, hasVector: boolean): string {
	let fix = `Shorten it, or turn on ${form.SPLIT.label} in Options.`;
	if (hasVector) fix = 'Shorten it. Text that comes with a vector cannot be split.';
	else if (!offers(form.SPLIT))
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
export function readText(run: Run, item: number, hasVector = false): string {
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
	if (!isBlank(text)) return toText(text, form.TEXT.label);
	if (hasVector) return '';
	const { label } = fromField ? form.TEXT_FIELD : form.TEXT;
	throw new Problem(
		`${label} is empty`,
		`Fill in ${label}${run.offers(form.VECTOR) ? ', or give a Vector in Options' : ''}.`,
	);
}

function readPartBytes({ parameters }: Run, item: number): number | undefined {
	const size = form.PART_SIZE.read(parameters, item);
	// Adding Part Size alone turns splitting on.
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
): MetadataPair[] {
	const added: MetadataPair[] = [];
	if (parts > 1) added.push(['part', String(part)], ['parts', String(parts)]);
	if (time) added.push(['published_at', time]);
	if (origin) added.push([ORIGIN, origin]);
	return added;
}

const keyOf = (key: string, part: number, parts: number): string =>
	parts > 1 ? `${key}#${part}` : key;

function readKey({ parameters }: Run, item: number): string | false {
	const given = form.KEY.read(parameters, item);
	return given !== undefined && toTrimmed(given, form.KEY.label);
}

/** Reads and checks an item. Nothing is sent. `id` is its key unless the user gives one. */
export async function readDraft(run: Run, id: string, item: number): Promise<Draft> {
	const { parameters } = run;
	const origin = parameters.remember(originToWrite, () => originToWrite(run.context));
	const connection = run.connection(item);
	const target = connection.target(item);
	const addsTime = form.ADD_TIME.read(parameters, item);
	const rawVector = form.VECTOR.read(parameters, item);
	const text = readText(run, item, rawVector !== undefined);
	const ownKey = readKey(run, item);
	const vector =
		rawVector === undefined ? undefined : toVector(rawVector, target.dimensions, form.VECTOR.label);

	const partBytes = readPartBytes(run, item);
	const texts =
		partBytes && !vector ? await split(run, text, partBytes) : [checkText(run, text, !!vector)];
	const key = ownKey || id;

	// The last part has the longest key and the most metadata, so what fits it fits all.
	const last = texts.length;
	checkKey(keyOf(key, last, last));
	const { entries, warnings, blank, missing } = readMetadata(run, item);
	const added = addedMetadata(last, last, addsTime && SOME_TIME, origin);
	const { metadata, changes } = withinLimits(entries, added, form.FIT.read(parameters, item));
	const targetHash = parameters.remember(target, () => targetHashOf(connection.server, target));
	const readAgain = (others: Run['parameters']): RowValues => {
		const other = { ...run, parameters: others };
		const fitted = withinLimits(readMetadata(other, item).entries, added, true);
		return [[readText(other, item, !!vector)], fitted.metadata, readKey(other, item)];
	};
	const hashes = hashesOf(run, targetHash, [texts, metadata, ownKey], vector, readAgain);
	return {
		messageHash: hashes.messageHash,
		targetHash,
		rowHash: hashes.rowHash,
		textHash: hashes.textHash,
		changingNames: hashes.changingNames,
		origin,
		blank,
		missing,
		target,
		texts,
		partBytes: partBytes ?? LIMITS.textBytes,
		vector,
		metadata,
		metadataChanges: changes,
		key,
		ownKey: !!ownKey,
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
