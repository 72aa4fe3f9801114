const { decide } = require('../../../dist/nodes/Semantik/trigger/lifecycle/decide');

const EDIT = { cause: 'closed', ms: 300, ended: false };
const USUAL = {
	life: 'closed',
	sameQuery: true,
	sameTarget: true,
	recovers: false,
	catchUp: false,
	hadCatchUp: false,
};
const CATCH_UP = { catchUp: true, hadCatchUp: true };
const NEW_QUERY = { sameQuery: false };

test.each([
	['a first start', { life: 'new' }, undefined, false, 'drop'],
	['an edit on a quiet stream', {}, EDIT, true, 'drop'],
	['an edit on a busy stream', {}, { ...EDIT, busy: true }, true, 'report'],
	['an edit while reading was paused', {}, { ...EDIT, unread: true }, true, 'report'],
	['an edit that took 5 s', {}, { ...EDIT, ms: 5000 }, true, 'report'],
	['an edit with Catch Up', CATCH_UP, { ...EDIT, busy: true }, true, 'search'],
	['the edit that turns Catch Up on', { catchUp: true }, { ...EDIT, busy: true }, true, 'report'],
	['the same in 1.2', { catchUp: true, recovers: true }, { ...EDIT, busy: true }, true, 'search'],
	['a restart, however short', {}, { ...EDIT, cause: 'restart' }, true, 'report'],
	['a kill with Catch Up', CATCH_UP, { ...EDIT, cause: 'kill' }, true, 'search'],
	['a new query', { ...NEW_QUERY, ...CATCH_UP }, { ...EDIT, busy: true }, false, 'drop'],
	[
		'a new query after a refused edit',
		{ ...NEW_QUERY, ...CATCH_UP },
		{ ...EDIT, cause: 'fault' },
		false,
		'report',
	],
	['a new query in 1.2', { ...NEW_QUERY, ...CATCH_UP, recovers: true }, EDIT, true, 'search'],
	[
		'a new target in 1.2',
		{ ...NEW_QUERY, ...CATCH_UP, recovers: true, sameTarget: false },
		EDIT,
		false,
		'drop',
	],
	['a deliberate pause', { life: 'paused', ...CATCH_UP }, { ...EDIT, ms: 9e6 }, false, 'drop'],
	[
		'a pause after an outage',
		{ life: 'paused', ...CATCH_UP },
		{ ...EDIT, cause: 'fault' },
		false,
		'report',
	],
	[
		'a pause before an earlier gap was searched',
		{ life: 'paused' },
		{ ...EDIT, ms: 9000, ended: true },
		false,
		'report',
	],
])('%s', (_, facts, gap, goesOn, verdict) => {
	expect(decide({ ...USUAL, ...facts, gap })).toEqual({ goesOn, gap: verdict });
});
