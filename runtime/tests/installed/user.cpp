// A C++ program that uses the library from a thread of its own.
#include <hemiola/hemiola.hpp>
#include <thread>

struct Sample {
    int number;
    double value;
};

int main() {
    hemiola::queue<Sample, 16> samples;
    hemiola::channel<double> total;
    std::thread sensor([&] {
        auto producer = samples.producer();
        for (int i = 1; i <= 100; i++) {
            producer.push({i, 0.5 * i});
        }
    });
    auto consumer = samples.consumer();
    auto writer = total.writer();
    double sum = 0;
    for (int i = 1; i <= 100; i++) {
        sum += consumer.pop().value;
        writer.write(sum);
    }
    sensor.join();
    return total.reader().read() == 2525 ? 0 : 1;
}
