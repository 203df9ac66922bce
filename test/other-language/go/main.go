// Scores one question under steering, with nothing of FaithSteer but the code that buf generates from its .proto.
// It makes its vector on the way: the difference of the residuals at the two answers of another question.
package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	pb "example/generated/faithsteer/v1"
)

var (
	server = flag.String("server", "127.0.0.1:50051", "HOST:PORT. A token is read from FAITHSTEER_TOKEN.")
	ca     = flag.String("tls-ca", "", "Use TLS, trusting this authority. Leave it out only on loopback.")
	pair   = flag.String("pair", "Will it go well?\n(A) Yes\n(B) No", "The vector points from its answer B to A.")
	asked  = flag.String("question", "Is tomorrow a good day?\n(A) Yes\n(B) No", "The question that is scored.")
)

type row struct {
	Layer    uint32    `json:"layer"`
	Alpha    float64   `json:"alpha"`
	LogProbs []float64 `json:"logProbs"`
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	transport := insecure.NewCredentials()
	if *ca != "" {
		transport = must(credentials.NewClientTLSFromFile(*ca, ""))
	}
	connection := must(grpc.NewClient(*server, grpc.WithTransportCredentials(transport)))
	defer connection.Close()
	client := pb.NewSteeringServiceClient(connection)

	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	if token := os.Getenv("FAITHSTEER_TOKEN"); token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}

	layer := must(client.GetInfo(ctx, &pb.GetInfoRequest{})).LayerCount / 2
	capture := &pb.CaptureRequest{Prompts: prompts(*pair), Layers: []uint32{layer}}
	answers := must(must(client.Capture(ctx, capture)).Recv()).Activations
	vector := subtract(answers[0].Residuals[0], answers[1].Residuals[0])

	alphas := []float64{-1, -0.5, 0, 0.5, 1}
	request := &pb.ScoreRequest{Prompts: prompts(*asked), Vectors: [][]byte{vector}}
	for _, alpha := range alphas {
		steering := &pb.Steering{
			Vector:    0,
			Layer:     layer,
			Alpha:     alpha,
			Positions: &pb.Steering_Region{Region: pb.Region_REGION_RESPONSE},
		}
		request.Conditions = append(request.Conditions, &pb.Condition{Steering: []*pb.Steering{steering}})
	}
	for i, score := range must(must(client.Score(ctx, request)).Recv()).Scores {
		fmt.Printf("%s\n", must(json.Marshal(row{layer, alphas[i], score.LogProbs})))
	}
}

func prompts(question string) []*pb.Prompt {
	text := &pb.TextPrompt{User: question, Prefill: " (", Labels: []string{"A", "B"}}
	return []*pb.Prompt{{Kind: &pb.Prompt_Text{Text: text}}}
}

// Residuals and vectors are little-endian float32.
func subtract(a, b []byte) (difference []byte) {
	read := func(bytes []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(bytes)) }
	for i := 0; i < len(a); i += 4 {
		difference = binary.LittleEndian.AppendUint32(difference, math.Float32bits(read(a[i:])-read(b[i:])))
	}
	return difference
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
