// Pairs of topics A and B, as a user would type them. `onlyA` and `aboutB` pick tickets by their intent, as
// Banking77 and CLINC150 name them. The pairs and their intents are model-labelled.

/** B is a kind of A: each ticket of `aboutB` is about A too. */
const KINDS = [
	[
		'bank transfers',
		'transfer fees',
		/^(?!top_up).*transfer(?!_fee)(_|$)/,
		/^transfer_fee_charged/,
	],
	['top-ups', 'failed top-ups', /top(ping)?_up(?!_failed|_reverted)/, /^top_up_failed/],
	[
		'cash withdrawals',
		'withdrawal fees',
		/cash_withdrawal(?!_charge)|amount_of_cash/,
		/^cash_withdrawal_charge/,
	],
	['card payments', 'declined payments', /^(?!declined).*card_payment/, /^declined_card_payment/],
	[
		'bank cards',
		'virtual cards',
		/^(card_(arrival|about|deliv|link|not)|activate|order_phys|getting_spare)/,
		/virtual|disposable/,
	],
	[
		'currency exchange',
		'wrong exchange rate',
		/^(exchange_(charge|via)|fiat)/,
		/wrong_exchange_rate/,
	],
	[
		'car maintenance',
		'oil changes',
		/^(tire_|jump_start|last_maint|schedule_maint)/,
		/^oil_change/,
	],
	[
		'restaurants',
		'restaurant reviews',
		/^(restaurant_(res|sug)|how_busy|accept_res)/,
		/^restaurant_reviews/,
	],
	[
		'travel',
		'booking a hotel',
		/^(book_flight|car_rental|carry_on|flight_st|internat.*visa|travel_)/,
		/^book_hotel/,
	],
	[
		'credit cards',
		'credit limit',
		/^(apr|new_card|damaged_card|expiration|application|report_lost)/,
		/^credit_limit/,
	],
	['cooking', 'calories', /^(recipe|cook_time|ingredient|meal_sug)/, /^calories/],
];

/** B is another topic, which some tickets about A touch too. */
const TOPICS = [
	[
		'fees and charges',
		'cash withdrawals',
		/^(card_payment_fee|transfer_fee|exchange_charge|extra_charge|top_up.*charge)/,
		/^cash_withdrawal_charge/,
	],
	['something was declined', 'ATM', /^declined_(card|transfer)/, /^declined_cash/],
	['a pending transaction', 'top-ups', /^pending_(card|transfer|cash)/, /^pending_top_up/],
	['refunds', 'card delivery', /^(Refund_not|request_refund)/, /^card_(arrival|delivery)/],
	['lost or stolen', 'phone', /^lost_or_stolen_card/, /^lost_or_stolen_phone/],
	['verification', 'top-ups', /identity|source_of_funds/, /^verify_top_up/],
	['making a booking', 'restaurants', /^(book_|car_rental)/, /^restaurant_reservation/],
	['my lists', 'shopping', /^todo_list/, /^shopping_list/],
	['something is lost', 'luggage', /^(report_lost_card|find_phone)/, /^lost_luggage/],
	['checking a status', 'flights', /^(order|application|pto_request)_status/, /^flight_status/],
	['scheduling', 'cars', /^(schedule_meeting|meeting_schedule|calendar)/, /^schedule_maintenance/],
];

/** The pairs that a set has tickets for. A set with other intents gets pairs of its teams' names. */
function pairsFor({ tickets }) {
	const textsOf = (holds) => tickets.filter(holds).map(({ text }) => text);
	const withIntent = (pattern) => textsOf(({ intent = '' }) => pattern.test(intent));
	const known = Object.entries({ kind: KINDS, topic: TOPICS })
		.flatMap(([relation, pairs]) =>
			pairs.map(([a, b, onlyA, aboutB]) => ({
				relation,
				a,
				b,
				onlyA: withIntent(onlyA),
				aboutB: withIntent(aboutB),
			})),
		)
		.filter(({ onlyA, aboutB }) => onlyA.length > 0 && aboutB.length > 0);
	if (known.length > 0) return known;
	const teams = [...new Set(tickets.map(({ team }) => team))];
	const ofTeam = (name) => textsOf(({ team }) => team === name);
	return teams.slice(1).map((b, i) => ({
		relation: 'topic',
		a: teams[i],
		b,
		onlyA: ofTeam(teams[i]),
		aboutB: ofTeam(b),
	}));
}

module.exports = { pairsFor };
