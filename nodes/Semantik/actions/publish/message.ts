import type { IDataObject } from 'n8n-workflow';
import type { PublishRequest } from '../../api/client';
import { excerpt } from '../../api/errors';
import { LIMITS } from '../../api/limits';
import type { Field } from '../../fields/field';
import { splitToBytes } from '../../host/cutText';
import { Problem } from '../../host/problem';
import { checkBytes, gaveNothing, isBlank, toText } from '../../host/values';
import { toVector } from '../../host/vector';
import type { Run } from '../operation';
import * as form from './form';
import { requireField } from './inputFields';
import { readMetadata } from './metadata';
import { checkMetadata, fitMetadata, hasControl, type Entry } from './metadataLimits';

const LONGEST_SPLIT_BYTES = 10_000_000;
/** Holds the room of the time, which is written when the message is first sent. */
const SOME_TIME = new Date(0).toISOString();

export interface Message {
	request: PublishRequest;
	/** For the output: what was changed to make the message fit. */
	notes: IDataObject;
}

/** What one input item is to store. */
export interface Draft {
	messages: Message[];
	/** The user's idempotency key, if they gave one. */
	ownKey?: string;
	addsTime: boolean;
	warnings: string[];
}

/** `partBytes` is absent if the text is not to be split. */
function textParts(text: string, partBytes: number | undefined, hasVector: boolean): string[] {
	if (!partBytes || hasVector) {
		const fix = hasVector
			? 'Shorten it. Text that comes with a vector cannot be split.'
			: `Shorten it, or turn on ${form.SPLIT.label} in Options.`;
		checkBytes(text, LIMITS.textBytes, form.TEXT.label, fix);
		return [text];
	}
	const bytes = Buffer.byteLength(text);
	if (bytes <= LONGEST_SPLIT_BYTES) return splitToBytes(text, partBytes);
	throw new Problem(
		`Text is ${bytes} bytes; ${form.SPLIT.label} takes up to ${LONGEST_SPLIT_BYTES}`,
		'Divide it into several items first.',
	);
}

function checkKey(key: string): string {
	checkBytes(key, LIMITS.idempotencyKeyBytes, form.KEY.label, 'Shorten it.');
	if (!hasControl(key)) return key;
	throw new Problem(`${form.KEY.label} holds a newline or another control character`, 'Remove it.');
}

function fromInput(
	run: Run,
	field: Field<string | undefined>,
	item: number,
	mayBeEmpty = false,
): unknown {
	const name = field.read(run.parameters, item);
	if (name === undefined) return undefined;
	const value = requireField(run.items[item].json, name, field.label);
	if (!isBlank(value)) return value;
	if (mayBeEmpty) return undefined;
	throw new Problem(
		`${field.label} names "${excerpt(name)}", which is empty in this item`,
		'Fill the field, or filter such items out first.',
	);
}

function givenOrPicked(
	run: Run,
	given: Field<unknown>,
	picked: Field<string | undefined>,
	item: number,
): unknown {
	const values = [given.read(run.parameters, item), fromInput(run, picked, item)];
	if (values.includes(undefined)) return values[0] ?? values[1];
	throw new Problem(`${given.label} and ${picked.label} are both set`, 'Remove one of them.');
}

/** Beside a vector the text may be empty. A field that is not there at all is still a mistake. */
function readText(run: Run, item: number, hasVector: boolean): unknown {
	const { parameters } = run;
	const fromField = form.TEXT_SOURCE.read(parameters) === 'field';
	let text: unknown;
	if (fromField) text = fromInput(run, form.TEXT_FIELD, item, hasVector);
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
	throw new Problem(`${label} is empty`, `Fill in ${label}, or give a Vector in Options.`);
}

function readPartBytes({ parameters }: Run, item: number): number | undefined {
	const size = form.PART_SIZE.read(parameters, item);
	// Whoever adds only a Part Size means the text to be split.
	const splits = form.SPLIT.isSet(parameters)
		? form.SPLIT.read(parameters, item)
		: size !== undefined;
	return splits ? (size ?? LIMITS.textBytes) : undefined;
}

/** Turns an item into checked requests: one, or one a part of a long text. Nothing is sent. */
export function readDraft(run: Run, runId: string, item: number): Draft {
	const { parameters } = run;
	const target = run.target(item);
	const ack = form.ACK.read(parameters, item);
	const fit = form.FIT.read(parameters, item);
	const addsTime = form.ADD_TIME.read(parameters, item);
	const rawVector = givenOrPicked(run, form.VECTOR, form.VECTOR_FIELD, item);
	const rawText = readText(run, item, rawVector !== undefined);
	const rawKey = givenOrPicked(run, form.KEY, form.KEY_FIELD, item);
	const vector =
		rawVector === undefined ? undefined : toVector(rawVector, target.dimensions, form.VECTOR.label);
	const parts =
		rawText === undefined
			? [undefined]
			: textParts(toText(rawText, form.TEXT.label), readPartBytes(run, item), !!vector);
	const ownKey = rawKey === undefined ? undefined : toText(rawKey, form.KEY.label).trim();
	const key = ownKey ?? `${runId}:${item}`;
	const warnings: string[] = [];
	const metadata = readMetadata(run, item, warnings);

	const messages = parts.map((text, index): Message => {
		const notes: IDataObject = parts.length > 1 ? { part: index + 1, parts: parts.length } : {};
		const added = Object.entries(notes).map(([name, n]): Entry => [name, String(n)]);
		if (addsTime) added.push(['published_at', SOME_TIME]);
		const fitted = fit ? fitMetadata(metadata, added) : undefined;
		const entries = checkMetadata(fitted?.entries ?? metadata, added);
		if (fitted?.changes.length) notes.metadata_changes = fitted.changes;
		const request: PublishRequest = {
			...target,
			items: [{ text, vector }],
			metadata: entries.length > 0 ? Object.fromEntries(entries) : undefined,
			idempotency_key: checkKey(parts.length > 1 ? `${key}#${index + 1}` : key),
			ack,
		};
		return { request, notes };
	});
	if (messages.some(({ notes }) => notes.metadata_changes))
		warnings.push('Some metadata was changed to fit: see "metadata_changes".');
	return { messages, ownKey, addsTime, warnings };
}
