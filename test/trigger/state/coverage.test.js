const { Coverage } = require('../../../dist/nodes/Semantik/trigger/state/coverage');
const { SeenIds } = require('../../../dist/nodes/Semantik/trigger/state/seenIds');
const { ServiceTime } = require('../../../dist/nodes/Semantik/trigger/state/serviceTime');

const NOW = 5_000_000;
beforeEach(() => jest.spyOn(Date, 'now').mockReturnValue(NOW));
afterEach(() => jest.restoreAllMocks());

const s = (seconds) => seconds * 1000;

/** Plays `[event, second, more]` on a trigger that began at 0, and gives each gap as `[from, to]`. */
function gapsAfter(events) {
	const coverage = Coverage.from(0);
	coverage.opened(0);
	const act = {
		heard: (at) => coverage.heard(at),
		opened: (at) => coverage.opened(at),
		missed: (at) => coverage.missed(at),
		broke: () => coverage.broke(),
		alive: (at, limitS = Infinity) => coverage.alive(at, s(limitS)),
		paused: (at) => coverage.setPaused(true, at),
		resumed: (at) => coverage.setPaused(false, at),
		told: () => coverage.giveUp(coverage.gaps[0]),
		recovered: () => coverage.remove(coverage.gaps[0]),
		busy(until, perSecond) {
			for (let i = 99; i >= 0; i--) coverage.matched(until - s(i / perSecond));
			coverage.heard(until);
		},
	};
	for (const [event, second = 0, more] of events) act[event](s(second), more);
	return coverage
		.saved()
		.gaps.map(({ from, to, cause }) => [from / 1000, to === undefined ? cause : to / 1000]);
}

const outage = [['heard', 100], ['broke'], ['opened', 110]];

test.each([
	['a kill leaves a gap from the last byte, less the margin', [['heard', 100]], [[70, 'closed']]],
	['no gap begins before the first stream', [['heard', 10], ['broke']], [[0, 'fault']]],
	['a busy stream has a short margin', [['busy', 100, 50], ['broke']], [[98, 'fault']]],
	['a slower one, a longer', [['busy', 200, 1], ['broke']], [[181, 'fault']]],
	[
		'a break counts from the last byte, however long ago',
		[['heard', 100], ['alive', 900], ['broke']],
		[[70, 'fault']],
	],
	[
		'a stop trusts a quiet stream up to a minute before',
		[
			['heard', 100],
			['alive', 900],
		],
		[[810, 'closed']],
	],
	[
		'but not within its silence limit',
		[
			['heard', 100],
			['alive', 600, 600],
		],
		[[70, 'closed']],
	],
	[
		'what is read after a pause is as old as the pause',
		[['paused', 100], ['resumed', 200], ['heard', 210], ['broke']],
		[[70, 'fault']],
	],
	[
		'until it has been read for a while',
		[['paused', 100], ['resumed', 200], ['heard', 240], ['broke']],
		[[210, 'fault']],
	],
	[
		'dropped matches are a gap with an end',
		[
			['heard', 100],
			['missed', 100],
		],
		[
			[70, 100],
			[70, 'closed'],
		],
	],
	[
		'a kill keeps a gap that is not yet searched',
		[...outage, ['heard', 200]],
		[
			[70, 110],
			[170, 'closed'],
		],
	],
	['gaps that touch are one', [...outage, ['heard', 120], ['broke']], [[70, 'fault']]],
	[
		'but not without end',
		[['missed', 100], ['missed', 130], ['missed', 160], ['heard', 190], ['broke']],
		[
			[70, 160],
			[160, 'fault'],
		],
	],
	[
		'a recovered gap is gone',
		[...outage, ['recovered'], ['heard', 120], ['broke']],
		[[90, 'fault']],
	],
	[
		'no margin reaches into a gap that was reported',
		[...outage, ['told'], ['heard', 120], ['broke']],
		[[110, 'fault']],
	],
	[
		'also if it was reported before its end',
		[['heard', 100], ['broke'], ['told'], ['opened', 110], ['broke']],
		[[110, 'fault']],
	],
])('%s', (_, events, gaps) => {
	expect(gapsAfter(events)).toEqual(gaps);
});

test('the window holds the last 131,072 ids, and says up to when it has forgotten', () => {
	const seen = new SeenIds();
	for (let i = 1; i <= 200_000; i++) seen.add(`msg_${i}`, i);
	const oldest = 200_000 - 131_072 + 1;
	expect([seen.forgottenUntil, seen.readAt(`msg_${oldest - 1}`)]).toEqual([oldest - 1, undefined]);
	expect([seen.add(`msg_${oldest}`, 0), seen.add('msg_1', 0)]).toEqual([false, true]);
});

test.each([
	['is left alone within the second of the header', [[100_000, 0]], 100_500],
	['allows for a reply that was read late', [[97_000, 3000]], 100_500],
	['is set back at first', [[50_000, 0]], 50_000],
	[
		'is not moved by one reply that is behind',
		[
			[100_000, 0],
			[50_000, 0],
		],
		100_500,
	],
	[
		'nor by one that is ahead',
		[
			[100_000, 0],
			[900_000, 0],
			[100_000, 0],
		],
		100_500,
	],
	[
		'is moved by two that agree',
		[
			[100_000, 0],
			[900_000, 0],
			[900_000, 0],
		],
		900_000,
	],
	[
		'also back, if the first was wrong',
		[
			[900_000, 0],
			[100_000, 0],
			[100_000, 0],
		],
		100_000,
	],
	[
		"is moved by one that agrees with the machine's clock, as after a sleep",
		[
			[100_000, 0],
			[NOW, 0],
		],
		NOW,
	],
])("the service's time %s", (_, replies, now) => {
	const time = new ServiceTime({ now: () => 100_500 });
	for (const [date, ageMs] of replies) time.setBy(date, ageMs);
	expect(time.now()).toBe(now);
});
