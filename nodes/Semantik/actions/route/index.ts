import type { IDataObject, IExecuteFunctions } from 'n8n-workflow';
import { stoppedError } from '../../api/errors';
import { numberField } from '../../fields/field';
import { notice, optionsPart } from '../../fields/form';
import { minimumScore } from '../../fields/query';
import { targetOptions } from '../../fields/target';
import { hasWire, overrideSettings } from '../../host/internals';
import { number } from '../../host/words';
import { choose } from '../../roles/choice';
import { closeCallMargin, outputFields, readRoles, ROLES, type Roles } from '../../roles/form';
import {
	hasOutputPerRole,
	isCloseCall,
	OTHER_OUTPUT,
	roleDestinations,
	type Destination,
} from '../../roles/outputs';
import { checkWires } from '../../roles/wires';
import { CONCURRENCY, type ItemRunner, type Operation, type Run } from '../operation';
import { ADD_TIME, FIT, KEY, textFields } from '../publish/form';
import { isStored } from '../publish/progress';
import { metadataFields } from '../publish/metadata';
import { publishedOf, publisher } from '../publish/publisher';
import { findScores, type StoredItem } from './scores';

const CLOSE_CALL = closeCallMargin(
	'An item whose best role leads the next by less than this score goes to Other. Without this option the node finds the margin by itself.',
);

const MIN_SCORE = minimumScore('An item whose best role scores below this goes to Other');

const WAIT_LIMIT = numberField(
	{
		displayName: 'Wait for Search (Seconds)',
		name: 'routeWait',
		type: 'number',
		typeOptions: { minValue: 1, maxValue: 3600 },
		default: 120,
		description: 'An item that Semantik has not made searchable after this long is an error',
	},
	{ fractions: true },
).inOptions();

/** Fields of the input that would make an item which failed look as if it had been routed. */
const VERDICT_FIELDS = ['message_id', 'role', 'score', 'runner_up', 'lead', 'close_call', 'route'];

const AFTER_REPAIR =
	'Then publish the workflow. Each execution that was refused needs Retry, with the currently saved workflow.';

const destinationsOf = (context: IExecuteFunctions): Destination[] => [
	{ name: OTHER_OUTPUT },
	...roleDestinations(context.getNode().parameters),
];

function start(run: Run): ItemRunner {
	const { context, parameters, items, list, asTool, loop } = run;
	const { ledger, begin, storePart, ...storing } = publisher(run);
	const names = destinationsOf(context).map(({ name }) => name);
	const perRole = !asTool && hasOutputPerRole(context.getNode().parameters);
	const sendsCloseCallsOn = !perRole || hasWire(context, names.indexOf(OTHER_OUTPUT));
	const rolesOf = (item: number): Roles =>
		parameters.once(readRoles, ROLES.path, () => readRoles(parameters, OTHER_OUTPUT, item));
	/** The items that one search for each role serves. */
	const groups = new Map<string, { roles: Roles; all: StoredItem[] }>();
	const stored = new Map<number, StoredItem & { roles: Roles }>();
	const counts = names.map(() => 0);
	const placeOf = ({ route }: IDataObject): number => names.indexOf(route as string);
	// n8n would add an empty item to Other whenever every item has found a role.
	if (perRole) overrideSettings(context, { alwaysOutputData: false });

	async function store(item: number): Promise<IDataObject[]> {
		const [roles, waitMs] = [rolesOf(item), WAIT_LIMIT.read(parameters, item) * 1000];
		const { message_id, published_at, metadata_changes } = await storePart(item, 0);
		const row = ledger.rows.get(item)!;
		const key = `${run.connection(item).accountId} ${row.targetHash} ${roles.id}`;
		stored.set(item, {
			...publishedOf(row, 0, waitMs),
			item,
			firstSentAt: row.firstSentAt!,
			roles,
			scores: new Map(),
		});
		if (!groups.has(key)) groups.set(key, { roles, all: [] });
		groups.get(key)!.all.push(stored.get(item)!);
		return [
			{
				message_id,
				...(!!published_at && { published_at }),
				...(!!metadata_changes && { metadata_changes }),
			},
		];
	}

	async function scoreGroups(): Promise<void> {
		const all = [...groups.values()];
		await loop.each(all.length, async (index) => {
			const { roles, all: some } = all[index];
			await findScores(run, roles, ledger.rows.get(some[0].item)!.target, some).catch(
				(error: unknown) => {
					for (const each of some) if (!each.isScored) each.error ??= error;
				},
			);
		});
	}

	async function verdictOf(item: number): Promise<IDataObject> {
		const { roles, scores, isScored, isSeen, unsearchable, error } = stored.get(item)!;
		if (!isScored) throw error ?? stoppedError();
		const best = choose(roles, scores);
		const score = best?.score ?? null;
		const isTooWeak = !!best && best.score < (MIN_SCORE.read(parameters, item) ?? -Infinity);
		const { role = null, runner_up = null, lead = null } = (!isTooWeak && best) || {};
		const close_call = isCloseCall({ score, lead }, CLOSE_CALL.read(parameters));
		const route = role === null || (close_call && sendsCloseCallsOn) ? OTHER_OUTPUT : role;
		counts[names.indexOf(route)]++;
		const verdict = { route, role, score, runner_up, lead, close_call };
		if (isSeen) return verdict;
		run.warn('Some items went to Other because Semantik could not search for them: see "reason".');
		return { ...verdict, reason: `${unsearchable}, so its role is not known` };
	}

	return {
		...storing,
		output: {
			outputs: perRole ? { count: names.length, of: placeOf } : undefined,
			keepsInput: !asTool,
			misleading: (item) => VERDICT_FIELDS.filter((name) => Object.hasOwn(items[item].json, name)),
		},
		async check(item) {
			rolesOf(item);
			MIN_SCORE.read(parameters, item);
			await storing.check(item);
		},
		async work() {
			CLOSE_CALL.read(parameters);
			await begin();
			await list.map(store);
			await scoreGroups();
			await list.amend(verdictOf);
		},
		remarks(item, error) {
			const row = ledger.rows.get(item);
			let again = 'Retry routes it without storing it again.';
			// An execution that goes on after a failed item ends green, and has no Retry.
			if (context.continueOnFail())
				again = 'Give it to a person, since Route would store it again.';
			if (asTool) again = 'Do not send it again.';
			return [
				...storing.remarks(item, error),
				row && isStored(row) ? `This item is stored. ${again}` : '',
			];
		},
		ended(complete) {
			storing.ended(complete);
			run.warn(names.map((name, index) => `${name}: ${number(counts[index])}`).join(', '), 'info');
		},
	};
}

export const route: Operation = {
	resource: 'message',
	menu: {
		name: 'Route',
		value: 'route',
		action: 'Route a message to the role that fits it',
		description:
			'Store a short text, and tell which of the roles fits it best, or that none does. The text cannot be changed or deleted.',
	},
	form: [
		...outputFields,
		notice(
			'routeNotice',
			'Each item is stored in Semantik, and cannot be deleted. To try roles out, use a namespace for tests.',
		),
		...textFields,
		ROLES,
		...metadataFields,
		optionsPart([
			CLOSE_CALL,
			MIN_SCORE,
			FIT,
			KEY,
			ADD_TIME,
			WAIT_LIMIT,
			...targetOptions,
			CONCURRENCY,
		]),
	],
	checkOutputs: async (context) => await checkWires(context, destinationsOf(context), AFTER_REPAIR),
	start,
};
