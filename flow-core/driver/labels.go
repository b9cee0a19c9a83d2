package driver

// OtherLabelValue is the value of every label in the series that takes what has no series of its own.
const OtherLabelValue = "_other"

// VectorHost is a [Host] whose metrics can take the values of their labels at run time.
type VectorHost interface {
	// Vector declares a metric. Each of its labels has the value [OtherLabelValue].
	Vector(Metric) Vector
}

// Vector holds the series of one metric. It is safe for concurrent use.
type Vector interface {
	// Series takes a value for each label, and never fails. If the values had to be changed, or there
	// is no room for their series, exact is false. There is no end to such values, so do not cache them.
	Series(values []string) (series Instrument, exact bool)
}
