// A shop's tickets with their teams, for the demo and the tests. They are model-written and model-labelled.
const BY_TEAM = {
	Billing: [
		'I was charged twice for one order',
		'Can you send me a copy of my invoice?',
		'I want a refund for the broken kettle',
		'Why is my bill higher this month?',
		'The discount code was not applied',
		'My card payment keeps failing',
		'There is a fee that I do not recognise',
		'Please change the VAT number on my receipt',
		'When will I get my refund?',
		'How do I pay by bank transfer?',
		'You billed me after I cancelled',
		'The price at checkout was wrong',
	],
	Delivery: [
		'My parcel has not arrived',
		'The courier never came',
		'Where is my order?',
		'The tracking number does not work',
		'The box was left in the rain',
		'Can I change the delivery address?',
		'My package went to the wrong house',
		'How long does shipping take?',
		'Only one of my two items was delivered',
		'The driver left no note',
		'Can you deliver on Saturday?',
		'My shipment is stuck in customs',
	],
	Accounts: [
		'I am locked out again',
		'Please reset my password',
		'I cannot log in',
		'How do I change my email address?',
		'The verification code never comes',
		'Someone else has used my account',
		'Please close my account',
		'I forgot my username',
		'How do I turn on two-factor authentication?',
		'The login page says that my account is suspended',
		'I want to merge my two profiles',
		'The password reset link has expired',
	],
};

const TICKETS = Object.entries(BY_TEAM).flatMap(([team, texts]) =>
	texts.map((text) => ({ text, team })),
);

module.exports = { TICKETS };
