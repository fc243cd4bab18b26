package statecodec

// Text handles a string.
func (c *Codec) Text(v *string) {
	const longest = 1 << 16
	n := len(*v)
	c.Count(&n, longest)
	switch {
	case !c.reading:
		c.data = append(c.data, *v...)
	case n > len(c.data):
		c.data, c.damaged, *v = nil, true, ""
	default:
		*v, c.data = string(c.data[:n]), c.data[n:]
	}
}
