package decode

// WithParts returns a decoder that takes every response for a large one, and
// gives it in parts of about so many rows.
func (d *Decoder) WithParts(rows int) *Decoder {
	with := *d
	with.sizes = sizes{large: 0, piece: 32 * rows, partRows: rows, partBytes: usualSizes.partBytes}
	return &with
}
