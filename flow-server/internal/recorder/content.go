package recorder

import (
	"net/url"
	"regexp"
	"slices"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flowgo/flowgo/flow-core/yson"
	"github.com/flowgo/flowgo/flow-server/capture"
	"github.com/flowgo/flowgo/flow-server/internal/host"
	"github.com/flowgo/flowgo/flow-server/internal/wire"
)

const (
	maxErrorText = 64 << 10
	jobInfoField = 4
	// mask is also what url.URL.Redacted writes.
	mask = "xxxxx"
)

var secretName = regexp.MustCompile(`(?i)(passw(or)?ds?|passphrase|secrets?|token|credentials?|authorization|cookie|dsn|(api|access|private|secret)[-_]?keys?)$`)

func encode(batch *capture.Batch, request *wire.Request, cause error) (_ []byte, err error) {
	batch.Time, batch.Error = time.Now().UTC(), host.Truncate(cause.Error(), maxErrorText)
	if batch.Request, err = withoutJobInfo(request.Body()); err != nil {
		return nil, err
	}
	for _, unit := range batch.Units() {
		unit.Spec, unit.DynamicSpec = unit.Spec.Clone(), unit.DynamicSpec.Clone()
		for _, part := range unit.Tree().Pairs {
			for _, section := range []string{"parameters", "processing_function_parameters"} {
				if parameters := part.Value.Get(section); parameters != nil {
					unit.Masked = append(unit.Masked, maskParameters(parameters, []string{part.Key, section})...)
				}
			}
		}
	}
	return batch.Encode()
}

// withoutJobInfo drops the copy of the specs that a request may carry, which is not masked.
func withoutJobInfo(request []byte) ([]byte, error) {
	kept := make([]byte, 0, len(request))
	for len(request) > 0 {
		field, _, size := protowire.ConsumeField(request)
		if size < 0 {
			return nil, protowire.ParseError(size)
		}
		if field != jobInfoField {
			kept = append(kept, request[:size]...)
		}
		request = request[size:]
	}
	return kept, nil
}

// maskParameters hides the secrets in a map, and returns the paths of the values that it changed.
func maskParameters(parameters *yson.Node, path []string) (masked [][]string) {
	for _, pair := range parameters.Pairs {
		path, secret := append(slices.Clip(path), pair.Key), secretName.MatchString(pair.Key)
		if pair.Value.Kind == yson.KindMap && !secret {
			masked = append(masked, maskParameters(pair.Value, path)...)
		} else if maskValue(pair.Value, secret) {
			masked = append(masked, path)
		}
	}
	return masked
}

// maskValue hides every string of a secret, and elsewhere the passwords of URLs.
func maskValue(n *yson.Node, secret bool) (changed bool) {
	for _, item := range n.Items {
		changed = maskValue(item, secret) || changed
	}
	for _, pair := range slices.Concat(n.Attrs, n.Pairs) {
		changed = maskValue(pair.Value, secret || secretName.MatchString(pair.Key)) || changed
	}
	if n.Text == "" {
		return changed
	}
	if secret {
		n.Text = mask
		return true
	}
	if address, err := url.Parse(n.Text); err == nil {
		if _, hasPassword := address.User.Password(); hasPassword {
			n.Text = address.Redacted()
			return true
		}
	}
	return changed
}
