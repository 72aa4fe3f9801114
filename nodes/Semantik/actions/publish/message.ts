import type { IDataObject } from 'n8n-workflow';
import type { PublishRequest } from '../../api/client';
import { LIMITS } from '../../api/limits';
import type { Field } from '../../fields/field';
import { splitToBytes } from '../../host/cutText';
import { Problem } from '../../host/problem';
import { checkBytes, toText } from '../../host/values';
import { toVector } from '../../host/vector';
import type { Run } from '../operation';
import {
	ACK,
	FIT,
	KEY,
	KEY_FIELD,
	SPLIT,
	TEXT,
	TEXT_FIELD,
	TEXT_SOURCE,
	VECTOR,
	VECTOR_FIELD,
} from './form';
import { requireField } from './inputFields';
import { metadataReader } from './metadata';
import { checkMetadata, fitMetadata, hasControl, type Entry } from './metadataLimits';

const LONGEST_SPLIT_BYTES = 10_000_000;

export interface Message {
	request: PublishRequest;
	/** For the output: what was changed to make the message fit. */
	notes: IDataObject;
}

function textParts(text: string, split: boolean, hasVector: boolean): string[] {
	if (!split || hasVector) {
		const fix = hasVector
			? 'Shorten it. Text that comes with a vector cannot be split.'
			: `Shorten it, or turn on ${SPLIT.label} in Options.`;
		checkBytes(text, LIMITS.textBytes, TEXT.label, fix);
		return [text];
	}
	const bytes = Buffer.byteLength(text);
	if (bytes <= LONGEST_SPLIT_BYTES) return splitToBytes(text, LIMITS.textBytes);
	throw new Problem(
		`Text is ${bytes} bytes; ${SPLIT.label} takes up to ${LONGEST_SPLIT_BYTES}`,
		'Divide it into several items first.',
	);
}

function checkKey(key: string): string {
	checkBytes(key, LIMITS.idempotencyKeyBytes, KEY.label, 'Shorten it.');
	if (!hasControl(key)) return key;
	throw new Problem(`${KEY.label} holds a newline or another control character`, 'Remove it.');
}

/** Turns an item into checked requests: one, or one a part of a long text. Nothing is sent. */
export function messageReader(run: Run, runId: string): (item: number) => Message[] {
	const { parameters, items } = run;
	const source = TEXT_SOURCE.read(parameters);
	const readMetadata = metadataReader(parameters, items);

	const fromInput = (field: Field<string | undefined>, item: number): unknown => {
		const name = field.read(parameters, item);
		return name === undefined ? undefined : requireField(items[item].json, name, field.label);
	};
	const givenOrPicked = (
		given: Field<unknown>,
		picked: Field<string | undefined>,
		item: number,
	): unknown => {
		const values = [given.read(parameters, item), fromInput(picked, item)];
		if (values.includes(undefined)) return values[0] ?? values[1];
		throw new Problem(`${given.label} and ${picked.label} are both set`, 'Remove one of them.');
	};

	return (item) => {
		const target = run.target(item);
		const ack = ACK.read(parameters, item);
		const fit = FIT.read(parameters, item);
		const split = SPLIT.read(parameters, item);
		const rawText = source === 'field' ? fromInput(TEXT_FIELD, item) : TEXT.read(parameters, item);
		const rawVector = givenOrPicked(VECTOR, VECTOR_FIELD, item);
		const rawKey = givenOrPicked(KEY, KEY_FIELD, item);
		if (rawText === undefined && rawVector === undefined) {
			const { label } = source === 'field' ? TEXT_FIELD : TEXT;
			throw new Problem(`${label} is empty`, `Fill in ${label}, or give a Vector in Options.`);
		}
		const vector =
			rawVector === undefined ? undefined : toVector(rawVector, target.dimensions, VECTOR.label);
		const parts =
			rawText === undefined ? [undefined] : textParts(toText(rawText, TEXT.label), split, !!vector);
		const key = rawKey === undefined ? `${runId}:${item}` : toText(rawKey, KEY.label).trim();
		const metadata = readMetadata(item);

		return parts.map((text, index) => {
			const notes: IDataObject = parts.length > 1 ? { part: index + 1, parts: parts.length } : {};
			const numbering = Object.entries(notes).map(([name, n]): Entry => [name, String(n)]);
			const fitted = fit ? fitMetadata(metadata, numbering) : undefined;
			const entries = [...(fitted?.entries ?? metadata), ...numbering];
			checkMetadata(entries);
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
	};
}
