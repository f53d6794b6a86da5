package reload

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/millrace/millrace/shared/config"
)

func tokenItems(auth config.Auth) (items []item) {
	for _, g := range auth.Grants {
		items = append(items, rightsItem("token", g.Rights, setting{"start of the hash", hex.EncodeToString(g.Hash[:4])}))
	}
	for _, i := range auth.Issuers {
		key := sha256.Sum256(append([]byte(i.Secret), i.PublicKey...))
		items = append(items, rightsItem("jwt", i.Rights, setting{"start of the key's hash", hex.EncodeToString(key[:4])},
			setting{"issuer", i.Issuer}, setting{"audience", i.Audience}, setting{"filter", fmt.Sprint(i.Filter)}))
	}
	return items
}

func rightsItem(kind string, r config.Rights, more ...setting) item {
	return item{kind: kind, name: r.Name, settings: append(more,
		setting{"scopes", fmt.Sprint(r.Scopes)}, setting{"datasets", strings.Join(r.Datasets, ", ")},
		setting{"views", strings.Join(r.Views, ", ")}, setting{"lookups", strings.Join(r.Lookups, ", ")},
		setting{"max_concurrent", strconv.Itoa(r.MaxConcurrent)}, setting{"max_rate", strconv.Itoa(r.MaxRate)},
	)}
}
