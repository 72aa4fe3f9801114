/** Without the differences that cannot be seen: how accents are encoded, kinds of space, hidden marks. */
export const asSeen = (text: string): string =>
	text
		.replace(/\p{Default_Ignorable_Code_Point}/gu, '')
		.normalize()
		.trim()
		.replace(/\s+/g, ' ');

/** The same for all texts that a person reads as one, whatever their capitals: two field names, labels or tickets. */
export const looseText = (text: string): string => asSeen(text).toLowerCase();
