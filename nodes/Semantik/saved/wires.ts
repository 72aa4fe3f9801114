import type { Output } from '../roles/repairs';

/** Up to 0.5.0 a role had one hash of all its texts, which is the first of today's. */
export const wiresAsToday = (outputs: Output[]): Output[] =>
	outputs.map((output) => ({ ...output, texts: output.texts && [output.texts].flat() }));
