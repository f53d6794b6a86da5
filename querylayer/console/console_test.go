package console_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"

	"github.com/millrace/millrace/querylayer/console"
)

func get(t *testing.T, path, etag string) *httptest.ResponseRecorder {
	gin.SetMode(gin.TestMode)
	router := gin.New()
	console.Routes(router)
	request, reply := httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil), httptest.NewRecorder()
	request.Header.Set("If-None-Match", etag)
	router.ServeHTTP(reply, request)
	return reply
}

func TestThePageAndAllThatItNamesAreServed(t *testing.T) {
	page := get(t, "/", "")
	if policy := page.Header().Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy is %q", policy)
	}
	var types []string
	for _, match := range regexp.MustCompile(`(?:src|href)="([^"]+)"`).FindAllStringSubmatch(page.Body.String(), -1) {
		file := get(t, "/"+match[1], "")
		if file.Code != http.StatusOK || file.Body.Len() == 0 {
			t.Errorf("%s gives %d with %d bytes", match[1], file.Code, file.Body.Len())
		}
		types = append(types, strings.TrimSuffix(file.Header().Get("Content-Type"), "; charset=utf-8"))
	}
	if got := strings.Join(types, " "); got != "image/svg+xml text/css text/javascript" {
		t.Errorf("the page's files are %q", got)
	}
}

func TestAFileIsSentAgainOnlyIfItDiffers(t *testing.T) {
	etag := get(t, "/assets/console.js", "").Header().Get("ETag")
	if same, other := get(t, "/assets/console.js", etag), get(t, "/assets/console.css", etag); same.Code != http.StatusNotModified || other.Code != http.StatusOK {
		t.Errorf("with the script's ETag, the script gives %d and the style sheet %d", same.Code, other.Code)
	}
}

func TestOtherFilesAreNotFound(t *testing.T) {
	for _, path := range []string{"/assets/missing.js", "/assets/..", "/assets/."} {
		if reply := get(t, path, ""); reply.Code != http.StatusNotFound {
			t.Errorf("%s gives %d", path, reply.Code)
		}
	}
}
