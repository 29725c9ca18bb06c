"""Scrapy on the benchmark: python scrapy_spider.py WORD CONCURRENCY PER_HOST SEED...

Writes a record for each page to the current directory, and prints the word's total.
The settings follow Scrapy's advice for broad crawls.
"""

import sys
from urllib.parse import urlsplit

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor

word, concurrency, per_host, *seeds = sys.argv[1:]
counts = []


class WordSpider(scrapy.Spider):
    name = "word"
    allowed_domains = [urlsplit(seed).hostname for seed in seeds]
    links = LinkExtractor()

    async def start(self):
        # Unlike start_urls, these pass the duplicate filter, so no seed is fetched twice.
        for seed in seeds:
            yield scrapy.Request(seed)

    def parse(self, response):
        count = response.xpath("string(/html)").get().count(word)
        counts.append(count)
        yield {"url": response.url, "title": response.xpath("//title/text()").get(), "count": count}
        for link in self.links.extract_links(response):
            yield scrapy.Request(link.url)


process = CrawlerProcess(
    {
        "CONCURRENT_REQUESTS": int(concurrency),
        "CONCURRENT_REQUESTS_PER_DOMAIN": int(per_host),
        "DOWNLOAD_DELAY": 0,
        "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.DownloaderAwarePriorityQueue",
        "ROBOTSTXT_OBEY": True,
        "COOKIES_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "LOG_LEVEL": "ERROR",
        "FEEDS": {"pages.jsonl": {"format": "jsonlines"}},
    }
)
process.crawl(WordSpider)
process.start()
print(sum(counts))
