package addon_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ekskit/components"
	"example.com/ekskit/components/addon"
	"example.com/ekskit/components/ekskittest"
)

func TestValuesFilesReachTheChartUnderTheSameChecks(t *testing.T) {
	file := func(content string) []components.ValuesFile {
		path := filepath.Join(t.TempDir(), "values.yaml")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return []components.ValuesFile{{Path: path}}
	}
	labels := file("customLabels: {owner: platform}")
	for _, step := range []install{
		ebs(addon.EBSCSIArgs{RolesOnly: true, ValuesFiles: labels}), efs(addon.EFSCSIArgs{RolesOnly: true, ValuesFiles: labels}),
		metrics(addon.MetricsServerArgs{RolesOnly: true, ValuesFiles: labels}),
	} {
		assert.Equal(t, "platform", handedOver(t, run(t, step)).Text("customLabels.owner"))
	}

	_, err := ekskittest.Try(ekskittest.Options{}, program(efs(addon.EFSCSIArgs{ValuesFiles: labels})))
	assert.ErrorContains(t, err, "ValuesFiles are for the chart")
	_, err = ekskittest.Try(ekskittest.Options{}, program(ebs(addon.EBSCSIArgs{RolesOnly: true, ValuesFiles: file("defaultStorageClass: {enabled: true}")})))
	assert.ErrorContains(t, err, "a default class of the driver's own")
}
