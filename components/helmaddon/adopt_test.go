package helmaddon_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/ekskit/components/helmaddon"
)

func TestOnlyACertManagerThatKeepsItsCRDsIsAdopted(t *testing.T) {
	expectRefusal(t, certManager(helmaddon.CertManagerArgs{Adopt: true, Version: "1.14.7"}), `Version is "v1.14.7", whose chart cannot keep its CRDs`)
	_, release := deploy(t, certManager(helmaddon.CertManagerArgs{Adopt: true, Version: "1.15.0", ReleaseName: "certs"}))
	assert.Equal(t, "cert-manager/certs", release.Import)
}
