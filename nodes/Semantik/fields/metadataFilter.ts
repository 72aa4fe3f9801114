import { excerpt } from '../api/errors';
import { isObject } from '../api/json';
import type { Parameters } from '../host/parameters';
import { asSeen, looseText } from '../host/looseText';
import { ownName } from '../host/paths';
import { Problem } from '../host/problem';
import { isBlank, toTrimmed } from '../host/values';
import { choiceField, requiredField } from './field';
import { FormRows } from './rows';

/** A remark lists this many of the names or values that were there. */
const MOST_LISTED = 16;

function toFilled(value: unknown, label: string): string {
	if (!isBlank(value)) return toTrimmed(value, label);
	throw new Problem(
		`${label} is empty`,
		'An empty filter is never taken as no filter. Fill it in, or remove it from Metadata Filter.',
	);
}

const NAME = requiredField(
	{
		displayName: 'Name',
		name: 'name',
		type: 'string',
		requiresDataPath: 'single',
		default: '',
		placeholder: 'e.g. customer',
	},
	toFilled,
);

const OPERATOR = choiceField({
	displayName: 'Operator',
	name: 'operator',
	type: 'options',
	default: 'is',
	options: [
		{ name: 'Is', value: 'is' },
		{ name: 'Is Not', value: 'isNot', description: 'Also holds for a message without this name' },
	],
});

const VALUE = requiredField(
	{
		displayName: 'Value',
		name: 'value',
		type: 'string',
		default: '',
		description: 'Capital and small letters differ',
	},
	toFilled,
);

export const METADATA_FILTER = new FormRows(
	{
		displayName: 'Metadata Filter',
		name: 'metadataFilter',
		type: 'fixedCollection',
		typeOptions: { multipleValues: true },
		placeholder: 'Add Filter',
		default: {},
		description:
			'Keeps only messages whose metadata meets every filter. Semantik cannot filter, so the node does.',
	},
	'Filter',
	[NAME, OPERATOR, VALUE],
	'options.',
);

interface Rule {
	name: string;
	equal: boolean;
	value: string;
}

/** The values under `name`: that of exactly this name, or else of those that a person would take for it. */
function valuesOf(metadata: Record<string, unknown>, name: string): string[] {
	const loose = (wanted: string): string[] =>
		Object.keys(metadata).filter((key) => looseText(key) === looseText(wanted));
	let keys = Object.hasOwn(metadata, name) ? [name] : loose(ownName(name));
	// A field that is dragged from a result is `metadata.customer`.
	if (keys.length === 0) keys = loose(ownName(name).replace(/^metadata\./i, ''));
	return keys.map((key) => asSeen(String(metadata[key])));
}

function keepSome(found: Set<string>, texts: string[]): void {
	for (const text of texts) if (found.size <= MOST_LISTED) found.add(text);
}

function listed(found: Set<string>): string {
	const texts = [...found].slice(0, MOST_LISTED).map((text) => `"${excerpt(text)}"`);
	return texts.join(', ') + (found.size > MOST_LISTED ? ' and more' : '');
}

/** Judges messages by their metadata, and remembers enough of them to say why it keeps none. */
export class MetadataFilter {
	tested = 0;
	private kept = 0;
	private readonly names = new Set<string>();
	/** For each rule, the values that messages had under its name. */
	private readonly values: Array<Set<string>>;

	constructor(readonly rules: Rule[]) {
		this.values = rules.map(() => new Set());
	}

	keeps(given: unknown): boolean {
		const metadata = isObject(given) ? given : {};
		keepSome(this.names, Object.keys(metadata));
		const verdicts = this.rules.map(({ name, equal, value }, index) => {
			const values = valuesOf(metadata, name);
			keepSome(this.values[index], values);
			// Where several names fit and disagree, the message is left out either way.
			return equal
				? values.length > 0 && values.every((each) => each === value)
				: !values.includes(value);
		});
		const keeps = verdicts.every(Boolean);
		this.tested++;
		if (keeps) this.kept++;
		return keeps;
	}

	/**
	 * Says so if the filter has a name that none of the messages had. With `lossesOnly`, only if that
	 * leaves messages out: under Is Not, a name that they lack is normal.
	 */
	unknownName({ lossesOnly = false } = {}): string | undefined {
		const rule = this.rules.find(
			({ equal }, index) => this.values[index].size === 0 && (equal || !lossesOnly),
		);
		if (!rule || this.tested === 0) return undefined;
		const have =
			this.names.size > 0 ? `The names are ${listed(this.names)}.` : 'They have no metadata.';
		return `Metadata Filter names "${excerpt(rule.name)}", which no matching message has, so it ${rule.equal ? 'leaves out all of them' : 'leaves out nothing'}. ${have}`;
	}

	/** The same, or else that it has left out every message. */
	remark(): string | undefined {
		if (this.unknownName() || this.tested === 0 || this.kept > 0) return this.unknownName();
		const have = this.rules.map(
			({ name }, index) => `"${excerpt(name)}" is ${listed(this.values[index])}`,
		);
		return `Metadata Filter left out every matching message. In them, ${have.join('; ')}.`;
	}
}

/** Nothing if there is no filter. */
export function readMetadataFilter(
	parameters: Parameters,
	item: number,
): MetadataFilter | undefined {
	const rules = METADATA_FILTER.read(parameters).map((row): Rule => {
		// Dragged from a result, the name arrives as an expression that would give the value.
		const [first, ...rest] = parameters.draggedField(row(NAME).path) ?? [];
		return {
			name:
				first === 'metadata' && rest.length > 0 ? rest.join('.') : row(NAME).read(parameters, item),
			equal: row(OPERATOR).read(parameters, item) === 'is',
			value: asSeen(row(VALUE).read(parameters, item)),
		};
	});
	return rules.length > 0 ? new MetadataFilter(rules) : undefined;
}
