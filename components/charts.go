package components

// ValuesFile is a YAML file of a chart's values. It is read as Helm reads it, so null removes a default of the chart.
type ValuesFile struct {
	// Path is relative to the program's folder. The state holds the values, and not the path. Required.
	Path string
	// Secret keeps every value of the file encrypted in the state, and out of previews. Omitted, they are plain text there.
	Secret bool
}
