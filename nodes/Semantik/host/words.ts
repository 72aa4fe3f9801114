// The pieces of which errors and reports are made.

export type Sentence = string | false | undefined;

export const sentences = (...all: Sentence[]): string => all.filter(Boolean).join(' ');

export const number = (amount: number): string => amount.toLocaleString('en-US');

/** Such as "1 row" or "1,200 matches". */
export const counted = (amount: number, noun: string): string =>
	`${number(amount)} ${noun}${amount === 1 ? '' : noun.endsWith('ch') ? 'es' : 's'}`;
