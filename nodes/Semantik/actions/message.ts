import type { IDataObject } from 'n8n-workflow';
import type { PublishRequest } from '../api/client';
import { inputError } from '../api/errors';
import { LIMITS } from '../api/limits';
import { splitToBytes } from '../fields/cutText';
import { requireField } from '../fields/inputFields';
import { metadataReader } from '../fields/metadata';
import { checkMetadata, fitMetadata, hasControl, type Entry } from '../fields/metadataLimits';
import { checkBytes, readChoice, readOptional, readSwitch, toText } from '../fields/values';
import type { Field } from '../fields/values';
import { toVector } from '../fields/vector';
import type { Run } from './operation';

const LONGEST_SPLIT_BYTES = 10_000_000;

const TEXT = { path: 'text', label: 'Text' };
const TEXT_FIELD = { path: 'textField', label: 'Text Field' };
const VECTOR = { path: 'options.vector', label: 'Vector' };
const VECTOR_FIELD = { path: 'options.vectorField', label: 'Vector Field' };
const KEY = { path: 'options.idempotencyKey', label: 'Idempotency Key' };
const KEY_FIELD = { path: 'options.idempotencyKeyField', label: 'Idempotency Key Field' };
const ACK = { path: 'options.ack', label: 'Acknowledge When' };
const FIT = { path: 'options.fitMetadata', label: 'Fit Metadata to Limits' };
const SPLIT = { path: 'options.splitText', label: 'Split Long Text' };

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
	throw inputError(
		`Text is ${bytes} bytes; ${SPLIT.label} takes up to ${LONGEST_SPLIT_BYTES}`,
		'Divide it into several items first.',
	);
}

function checkKey(key: string): string {
	checkBytes(key, LIMITS.idempotencyKeyBytes, KEY.label, 'Shorten it.');
	if (!hasControl(key)) return key;
	throw inputError(`${KEY.label} holds a newline or another control character`, 'Remove it.');
}

/** Turns an item into checked requests: one, or one a part of a long text. Nothing is sent. */
export function messageReader(run: Run, runId: string): (item: number) => Message[] {
	const { parameters, items } = run;
	const sources = ['value', 'field'] as const;
	const source = readChoice(parameters, { path: 'textSource', label: 'Text Source' }, sources);
	const readMetadata = metadataReader(parameters, items);
	const readOptions = parameters.perItem([ACK.path, FIT.path, SPLIT.path], (item) => ({
		ack: readChoice(parameters, ACK, ['stored', 'durable'], item),
		fit: readSwitch(parameters, FIT, item),
		split: readSwitch(parameters, SPLIT, item),
	}));

	const fromInput = (field: Field, item: number): unknown => {
		const name = readOptional(parameters, field, item);
		if (name === undefined) return undefined;
		return requireField(items[item].json, toText(name, field.label).trim(), field.label);
	};
	const givenOrPicked = (given: Field, picked: Field, item: number): unknown => {
		const values = [readOptional(parameters, given, item), fromInput(picked, item)];
		if (values.includes(undefined)) return values[0] ?? values[1];
		throw inputError(`${given.label} and ${picked.label} are both set`, 'Remove one of them.');
	};

	return (item) => {
		const target = run.target(item);
		const { ack, fit, split } = readOptions(item);
		const rawText =
			source === 'field' ? fromInput(TEXT_FIELD, item) : readOptional(parameters, TEXT, item);
		const rawVector = givenOrPicked(VECTOR, VECTOR_FIELD, item);
		const rawKey = givenOrPicked(KEY, KEY_FIELD, item);
		if (rawText === undefined && rawVector === undefined) {
			const { label } = source === 'field' ? TEXT_FIELD : TEXT;
			throw inputError(`${label} is empty`, `Fill in ${label}, or give a Vector in Options.`);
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
