package session

import (
	"reflect"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"example.com/ekskit/provider/internal/shape"
	"example.com/ekskit/provider/internal/spelling"
)

func encodeFields(object reflect.Value, fields []shape.Field) pulumi.Map {
	encoded := pulumi.Map{}
	for _, field := range fields {
		encoded[spelling.Camel(field.Name)] = encode(object.FieldByIndex(field.Index))
	}
	return encoded
}

func encode(value reflect.Value) pulumi.Input {
	switch s := shape.Of(value.Type()); {
	case s.Kind == shape.Object:
		return encodeFields(value, s.Fields)
	case s.Kind == shape.Map:
		entries := pulumi.Map{}
		for key, entry := range value.Seq2() {
			entries[key.String()] = encode(entry)
		}
		return entries
	case s.Kind == shape.List:
		entries := pulumi.Array{}
		for _, entry := range value.Seq2() {
			entries = append(entries, encode(entry))
		}
		return entries
	case s.Kind == shape.Late && value.IsZero():
		// The schema promises every output.
		return encode(reflect.Zero(s.Elem))
	}
	return pulumi.ToOutput(value.Interface())
}
