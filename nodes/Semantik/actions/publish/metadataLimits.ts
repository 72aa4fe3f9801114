import { excerpt } from '../../api/errors';
import { LIMITS } from '../../api/limits';
import { cutToBytes } from '../../host/cutText';
import { ORIGIN } from '../../host/origin';
import { Problem } from '../../host/problem';
import { checkBytes } from '../../host/values';

export type MetadataPair = [name: string, value: string];

type Checked = { metadata: MetadataPair[]; changes: string[] };

const { keys, keyBytes, valueBytes, totalBytes } = LIMITS.metadata;
// eslint-disable-next-line no-control-regex -- these are the characters that the service refuses
const CONTROL = /[\x00-\x1f\x7f]+/g;
const OR_FIT = 'Or turn on Fit Metadata to Limits in Options.';

export const hasControl = (text: string): boolean => text.search(CONTROL) >= 0;
export const metadataLabel = (name: string): string => `Metadata "${excerpt(name)}"`;

const sizeOf = (entries: MetadataPair[]): number =>
	entries.reduce((sum, [name, value]) => sum + Buffer.byteLength(name + value), 0);

function checkMetadata(own: MetadataPair[], added: MetadataPair[]): void {
	const entries = [...own, ...added];
	const mark = added.some(([name]) => name === ORIGIN)
		? `That includes "${ORIGIN}", by which the Semantik Trigger knows its own workflow's messages. `
		: '';
	for (const [name] of added) {
		if (!own.some(([taken]) => taken === name)) continue;
		const option =
			{ published_at: 'Add Publish Time', [ORIGIN]: 'a triggered workflow' }[name] ??
			'Split Long Text';
		throw new Problem(
			`${metadataLabel(name)} is also written by ${option}`,
			`Rename yours. ${OR_FIT}`,
		);
	}
	if (entries.length > keys) {
		throw new Problem(
			`Metadata has ${entries.length} names; Semantik allows ${keys}`,
			`${mark}Remove some. ${OR_FIT}`,
		);
	}
	const names = new Set<string>();
	for (const [name, value] of entries) {
		const label = metadataLabel(name);
		if (names.has(name))
			throw new Problem(`${label} is given twice`, `Remove or rename one. ${OR_FIT}`);
		names.add(name);
		if (hasControl(name + value)) {
			throw new Problem(
				`${label} holds a newline, a tab or another control character`,
				`Semantik allows none in metadata. Remove it, or move the value into Text. ${OR_FIT}`,
			);
		}
		checkBytes(name, keyBytes, `The name of ${label}`, `Shorten it. ${OR_FIT}`);
		checkBytes(value, valueBytes, label, `Shorten the value, or move it into Text. ${OR_FIT}`);
	}
	const total = sizeOf(entries);
	if (total > totalBytes) {
		throw new Problem(
			`Metadata is ${total} bytes in all; Semantik allows ${totalBytes}`,
			`${mark}Shorten or remove some values. ${OR_FIT}`,
		);
	}
}

/** `name` within its limit, with a number after it if it is taken. */
function freeName(name: string, taken: MetadataPair[]): string {
	for (let number = 1; ; number++) {
		const suffix = number > 1 ? `_${number}` : '';
		const free = cutToBytes(name, keyBytes - suffix.length) + suffix;
		if (!taken.some(([other]) => other === free)) return free;
	}
}

/** Fits `entries`, first ones first, into the room that `reserved` leaves, and lists each change. */
function fitMetadata(entries: MetadataPair[], reserved: MetadataPair[]): Checked {
	const fitted: MetadataPair[] = [];
	const changes: string[] = [];
	let room = totalBytes - sizeOf(reserved);
	for (const [name, value] of entries) {
		const addChange = (change: string): number => changes.push(`"${excerpt(name)}": ${change}`);
		const newName = freeName(name.replace(CONTROL, ' '), [...reserved, ...fitted]);
		const valueRoom = Math.min(valueBytes, room - Buffer.byteLength(newName));
		if (fitted.length + reserved.length >= keys || valueRoom < 1) {
			addChange(
				valueRoom < 1 ? `left out, past ${totalBytes} bytes` : `left out, past ${keys} names`,
			);
		} else {
			const oneLine = value.replace(CONTROL, ' ');
			const newValue = cutToBytes(oneLine, valueRoom);
			if (newName !== name) addChange(`renamed to "${newName}"`);
			if (oneLine !== value) addChange('control characters replaced with spaces');
			if (newValue !== oneLine) {
				addChange(`cut from ${Buffer.byteLength(oneLine)} to ${Buffer.byteLength(newValue)} bytes`);
			}
			fitted.push([newName, newValue]);
			room -= Buffer.byteLength(newName + newValue);
		}
	}
	return { metadata: fitted, changes };
}

/** Metadata that is the same for all items is the same array each time, so the last check of it is kept. */
const lastChecked = new WeakMap<MetadataPair[], { beside: string; result: Checked }>();

/** Refuses `own` if it passes a limit, or with `fit` changes it. `added` is what the node writes itself. */
export function withinLimits(own: MetadataPair[], added: MetadataPair[], fit: boolean): Checked {
	const beside = `${fit} ${added}`;
	const last = lastChecked.get(own);
	if (last?.beside === beside) return last.result;
	const result = fit ? fitMetadata(own, added) : { metadata: own, changes: [] };
	checkMetadata(result.metadata, added);
	lastChecked.set(own, { beside, result });
	return result;
}
