const { ServiceTime } = require('../../../dist/nodes/Semantik/trigger/store/serviceTime');

const NOW = 5_000_000;
beforeEach(() => jest.spyOn(Date, 'now').mockReturnValue(NOW));
afterEach(() => jest.restoreAllMocks());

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
