import { choiceField } from '../fields/field';
import { displayedIf, fixed, type FormPart } from '../fields/form';
import type { Parameters } from '../host/parameters';
import { Problem } from '../host/problem';
import { shown } from '../host/values';
import { check } from './examples/check';
import { classify } from './examples/classify';
import { getAll } from './examples/getAll';
import { forget, teach } from './examples/teach';
import type { Operation } from './operation';
import { publish } from './publish';
import { route } from './route';
import { search } from './search';
import { validate } from './validate';

/** The first operation of a resource is its default. */
const OPERATIONS: Operation[] = [
	publish,
	classify,
	route,
	search,
	teach,
	check,
	forget,
	getAll,
	validate,
];

const RESOURCE = choiceField({
	displayName: 'Resource',
	name: 'resource',
	type: 'options',
	noDataExpression: true,
	default: 'message',
	options: [
		{ name: 'Message', value: 'message' },
		{ name: 'Example', value: 'example' },
		{ name: 'Query', value: 'query' },
	],
});

function operationsOf(resource: string): FormPart {
	const options = OPERATIONS.filter((each) => each.resource === resource).map(({ menu }) => menu);
	// eslint-disable-next-line n8n-nodes-base/node-param-default-missing -- the rule sees only literals
	return fixed({
		displayName: 'Operation',
		name: 'operation',
		type: 'options',
		noDataExpression: true,
		default: options[0].value,
		displayOptions: { show: { resource: [resource] } },
		options,
	});
}

export const operationsForm: FormPart[] = [
	RESOURCE,
	...[...new Set(OPERATIONS.map(({ resource }) => resource))].map(operationsOf),
	...OPERATIONS.map(({ resource, menu, form }) =>
		displayedIf({ show: { resource: [resource], operation: [menu.value] } }, form),
	),
];

export function chosenOperation(parameters: Parameters): Operation {
	const [resource, name] = [RESOURCE.raw(parameters, 0), parameters.get('operation')];
	const chosen = OPERATIONS.find((each) => each.resource === resource && each.menu.value === name);
	if (chosen) return chosen;
	// n8n adds this choice to both menus of a node whose credential works in HTTP Request.
	const custom = [resource, name].includes('__CUSTOM_API_CALL__');
	throw new Problem(
		`This node has no operation ${custom ? '"Custom API Call"' : shown(name ?? resource)}`,
		`Choose one of: ${OPERATIONS.map(({ menu }) => menu.name).join(', ')}. For any other request, use the HTTP Request node with the Semantik credential.`,
	);
}
