package policy

import (
	"cmp"

	"github.com/syncline/syncline/internal/source/poll/statecodec"
)

// Packed is a Device between its queries: its stored form, which is a fraction
// of its size, and the figures that are wanted often. It may be copied.
type Packed struct {
	// Asked and Newest are the Device's.
	Asked, Newest float64
	// Cadence is the usual time between uploads, or zero until that is learned.
	Cadence float64
	// Settled is set once enough readings were seen to trust the period.
	Settled bool
	// Planned is when the next live query is due, if its outcome may move the
	// price of requests; else zero. The scheduler sets it, and it is not stored.
	Planned float64

	period float32
	data   []byte
}

// Pack returns the device in its stored form, which loses nothing.
func (d *Device) Pack() Packed { return d.packedAs(statecodec.Pack(d.fields)) }

func (d *Device) packedAs(data []byte) Packed {
	return Packed{
		Asked:   d.Asked,
		Newest:  d.Newest,
		Cadence: d.cadence(),
		Settled: d.settled(),
		period:  d.period.value,
		data:    data,
	}
}

// Unpack overwrites d.
func (p *Packed) Unpack(d *Device) {
	*d = Device{planned: p.Planned}
	statecodec.Unpack(p.data, d.fields)
}

// Period returns the learned reporting period, or fallback until there is one.
func (p *Packed) Period(fallback float64) float64 { return cmp.Or(float64(p.period), fallback) }

// Fields shows the stored fields to c.
func (p *Packed) Fields(c *statecodec.Codec) {
	c.Packed(&p.data, func(c *statecodec.Codec) {
		var d Device
		d.fields(c)
		*p = d.packedAs(nil)
		if !c.Has(statecodec.Format) {
			*p = d.Pack()
		}
	})
}
